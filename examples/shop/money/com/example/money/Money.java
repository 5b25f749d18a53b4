package com.example.money;

public final class Money {
    private Money() {}

    public static String format(int cents) {
        return String.format("EUR %d.%02d", cents / 100, cents % 100);
    }
}
