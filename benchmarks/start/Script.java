import java.time.LocalDate;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a small tool touches before it has done any work: lambdas, streams, patterns, formats and dates. */
public class Script {
    public static void main(String[] args) {
        Map<Integer, List<String>> byLength = Pattern.compile("\\W+").splitAsStream("one, two; three and four")
                .collect(Collectors.groupingBy(String::length, TreeMap::new, Collectors.toList()));
        byLength.forEach((length, words) -> System.out.printf("%2d %s%n", length, words));
        System.out.println("a " + LocalDate.of(2000, 2, 28).plusDays(2).getDayOfWeek());
    }
}
