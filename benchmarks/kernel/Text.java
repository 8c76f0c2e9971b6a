import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.*;

/** Writes a log and reads it back: formatting, encoding, patterns, splitting and parsing. */
public class Text {
    public static void main(String[] args) {
        Pattern entry = Pattern.compile("(\\d+)\\.\\d+\\.\\d+\\.\\d+ \"(GET|POST) (/[\\w/]+)\" (\\d{3}) ([\\d.]+)");
        Random random = new Random(2);
        Map<String, Double> totals = new TreeMap<>();
        for (int round = 0; round < 60; round++) {
            StringBuilder log = new StringBuilder();
            for (int line = 0; line < 10_000; line++) {
                log.append(random.nextInt(256)).append(".0.0.").append(line % 256).append(line % 3 == 0 ? " \"POST" : " \"GET");
                log.append(" /shop/item" + random.nextInt(50) + "\" " + (200 + line % 4 * 100));
                log.append(String.format(Locale.ROOT, " %d.%02d caf\u00e9%n", line % 7, line % 100));
            }
            String text = new String(log.toString().getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
            for (String line : text.split("\n")) {
                Matcher found = entry.matcher(line);
                if (found.find()) {
                    totals.merge(found.group(3).toUpperCase(Locale.ROOT), Double.parseDouble(found.group(5)), Double::sum);
                }
            }
        }
        System.out.println(totals.hashCode());
    }
}
