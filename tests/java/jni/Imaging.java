// vm: -Djava.awt.headless=true
import java.awt.*;
import java.awt.color.ColorSpace;
import java.awt.geom.AffineTransform;
import java.awt.image.*;
import java.io.*;
import java.util.Arrays;
import javax.imageio.ImageIO;

/** The JDK's own heaviest users of JNI: Java 2D, colour management and the JPEG codec. */
public class Imaging {
    static int digest(BufferedImage image) {
        return Arrays.hashCode(image.getRGB(0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth()));
    }

    public static void main(String[] args) throws IOException {
        BufferedImage image = new BufferedImage(120, 80, BufferedImage.TYPE_INT_RGB);
        Graphics2D pen = image.createGraphics();
        pen.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        pen.setPaint(new GradientPaint(0, 0, Color.RED, 120, 80, Color.BLUE));
        pen.fillOval(5, 5, 110, 70);
        pen.setColor(Color.WHITE);
        pen.drawLine(0, 70, 120, 10);
        System.out.println("drawn " + digest(image));
        for (BufferedImageOp operation : new BufferedImageOp[] {
                new AffineTransformOp(AffineTransform.getScaleInstance(1.5, 0.5), AffineTransformOp.TYPE_BICUBIC),
                new ConvolveOp(new Kernel(3, 1, new float[] {0.25f, 0.5f, 0.25f})),
                new ColorConvertOp(ColorSpace.getInstance(ColorSpace.CS_GRAY), null)}) {
            System.out.println(operation.getClass().getSimpleName() + " " + digest(operation.filter(image, null)));
        }
        for (String format : new String[] {"png", "jpeg", "gif"}) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            ImageIO.write(image, format, bytes);
            System.out.println(format + " " + digest(ImageIO.read(new ByteArrayInputStream(bytes.toByteArray()))));
        }
    }
}
