package com.example.shop;

final class Shipping {
    static final int FLAT_RATE = euros(5);
    static final String BANNER = "Free shipping from " + Pricing.FREE_SHIPPING_FROM + " cents";

    private Shipping() {}

    private static int euros(int amount) {
        return 100 * amount;
    }
}
