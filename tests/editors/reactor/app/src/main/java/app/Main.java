package app;

import money.Money;

public class Main {
    static int guests = 4;
    static int share = 9960 / guests;

    public static void main(String[] args) {
        System.out.println(Money.format(share));
    }
}
