package com.example.shop;

import java.util.List;

public class Main {
    public static void main(String[] args) {
        List<Item> cart = List.of(new Item("Teapot", 2400), new Item("Sencha", 850));
        switch (args.length == 0 ? "" : args[0]) {
            case "total":
                System.out.println("Total: " + Pricing.total(cart) + " cents");
                System.out.println(Shipping.BANNER);
                break;
            case "receipt":
                System.out.print(new Receipt(cart).render());
                break;
            case "pick":
                for (Item item : cart) {
                    System.out.println(item.name + ": aisle " + Warehouse.aisleOf(item));
                }
                break;
            default:
                System.out.println("usage: shop total|receipt|pick");
        }
    }
}
