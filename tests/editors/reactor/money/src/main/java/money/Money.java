package money;

public class Money {
    public static String format(int cents) {
        return cents / 100 + "." + cents % 100;
    }
}
