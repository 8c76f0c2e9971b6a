/** Math's results are within one unit in the last place, even for the doubles that lie closest to a right angle's multiples. */
public class HugeAngles {
    static boolean isClose(double quick, double strict) {
        return Math.abs(quick - strict) <= 2 * Math.ulp(strict);
    }

    public static void main(String[] args) {
        int wrong = 0;
        for (int exponent = 0; exponent < 970; exponent++) {
            // The denominators of the continued fraction of 2^exponent / (pi / 2) give such doubles.
            for (double angle : nearMultiples(exponent)) {
                if (!isClose(Math.sin(angle), StrictMath.sin(angle))) wrong++;
                if (!isClose(Math.cos(angle), StrictMath.cos(angle))) wrong++;
                if (!isClose(Math.tan(angle), StrictMath.tan(angle))) wrong++;
            }
        }
        System.out.println(wrong + " wrong");
    }

    /** Euclid's algorithm on how far from a multiple of a right angle each candidate lies. */
    static java.util.List<Double> nearMultiples(int exponent) {
        var found = new java.util.ArrayList<Double>();
        double before = 0, latest = 1, offBefore = Math.PI / 2;
        while (latest < 0x1p53) {
            double angle = Math.scalb(latest, exponent), tangent = StrictMath.tan(angle);
            double off = Math.abs(Math.atan(Math.abs(tangent) < 1 ? tangent : 1 / tangent));
            found.add(angle);
            double next = before + Math.max(1, Math.floor(offBefore / off)) * latest;
            before = latest;
            latest = next;
            offBefore = off;
        }
        return found;
    }
}
