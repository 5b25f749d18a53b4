package com.example.shop;

import java.util.Map;

final class Warehouse {
    private static final Map<String, Integer> AISLES = Map.of(
            "Teapot", 1,
            "Sencha", 4,
            "Kettle", 2,
            "Teapot", 3);

    private Warehouse() {}

    static int aisleOf(Item item) {
        return AISLES.get(item.name);
    }
}
