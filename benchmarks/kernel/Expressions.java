import java.util.Random;

/** Walks syntax trees: virtual calls, type tests and short-lived values. */
public class Expressions {
    interface Node {
        Number value(Number[] variables);
    }

    static Node tree(Random random, int depth) {
        if (depth == 0) {
            int choice = random.nextInt(8);
            Number constant = choice == 7 ? (Number) 0.5 : (Number) (long) choice;
            return choice < 4 ? variables -> variables[choice] : variables -> constant;
        }
        Node left = tree(random, depth - 1), right = tree(random, depth - 1);
        switch (random.nextInt(4)) {
            case 0:
                return variables -> add(left.value(variables), right.value(variables));
            case 1:
                return variables -> left.value(variables).longValue() ^ right.value(variables).longValue();
            case 2:
                return variables -> left.value(variables).doubleValue() * 0.25 - right.value(variables).intValue();
            default:
                return variables -> (left.value(variables).intValue() & 1) == 0 ? right.value(variables) : variables[0];
        }
    }

    static Number add(Number left, Number right) {
        if (left instanceof Long && right instanceof Long) {
            return left.longValue() + right.longValue();
        }
        return left.doubleValue() + right.doubleValue();
    }

    public static void main(String[] args) {
        Node root = tree(new Random(3), 9);
        double sum = 0;
        for (long i = 0; i < 400_000; i++) {
            sum += root.value(new Number[] {i, i % 1000, i * 0.5, -i}).doubleValue();
        }
        System.out.println(sum);
    }
}
