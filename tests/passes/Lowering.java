public class Lowering {
    int field;

    // after parsing: 2 Binary(Div)
    // after lowering: 0 Binary(Div)
    static long divisionsByConstants(int a, long b) {
        return a / 7 + b / 16;
    }

    // after parsing: 1 Guard
    // after lowering: 0 Guard
    static int nullCheckIsImplicit(Lowering object) {
        return object.field;
    }

    // after allocation: 0 Binary(And)
    static int bitTest(int value) {
        return value % 4 == 0 ? value : -1;
    }

    // after lowering: 1 Address = Address
    // after lowering: 0 Address in loops
    static int addressIsKept(int[] links) {
        int at = 1;
        while (links[at] != 0) {
            at = links[at];
        }
        return at;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2000; round++) {
            divisionsByConstants(round, round);
            nullCheckIsImplicit(new Lowering());
            bitTest(4 * round);
            addressIsKept(new int[] {0, 2, 3, 4, 5, 6, 7, 8, 0});
        }
    }
}
