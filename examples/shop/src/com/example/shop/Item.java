package com.example.shop;

final class Item {
    final String name;
    final int cents;

    Item(String name, int cents) {
        this.name = name;
        this.cents = cents;
    }
}
