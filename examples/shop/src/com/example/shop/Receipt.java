package com.example.shop;

import com.example.money.Money;
import java.util.List;

final class Receipt {
    private final List<Item> items;

    Receipt(List<Item> items) {
        this.items = items;
    }

    String render() {
        StringBuilder text = new StringBuilder();
        for (Item item : items) {
            String price = Money.format(item.cents);
            text.append(item.name).append('\t').append(price).append('\n');
        }
        return text.toString();
    }
}
