package shop;

import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;

public class Till {
    private final Prices prices;

    public Till(Prices prices) {
        this.prices = prices;
    }

    public static Till standard() {
        return new Till(new Prices());
    }

    public int total(List<String> items) {
        int net = items.stream().mapToInt(prices::of).sum();
        if (items.size() > 10) {
            net -= net / 20; // No test comes here, so that the coverage is partial.
        }
        return net + net * Prices.taxPercent() / 100;
    }

    public void print(List<String> items, Consumer<String> printer) {
        printer.accept(UUID.randomUUID() + ": " + total(items));
    }
}
