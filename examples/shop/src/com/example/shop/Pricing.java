package com.example.shop;

import java.util.List;

final class Pricing {
    static final int FREE_SHIPPING_FROM = 10 * Shipping.FLAT_RATE;

    private Pricing() {}

    static int total(List<Item> cart) {
        int goods = cart.stream().mapToInt(item -> item.cents).sum();
        return goods >= FREE_SHIPPING_FROM ? goods : goods + Shipping.FLAT_RATE;
    }
}
