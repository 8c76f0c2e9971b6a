package shop;

/** Final, so that Mockito must retransform it and cannot extend it. */
public final class Prices {
    public int of(String item) {
        return switch (item) {
            case "tea" -> 300;
            case "cake" -> 450;
            default -> throw new IllegalArgumentException(item);
        };
    }

    public static int taxPercent() {
        return 10;
    }
}
