package shop;

import static org.junit.jupiter.api.Assertions.*;
import static org.mockito.Mockito.*;

import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class TillTest {
    static final List<String> TEA = List.of("tea");

    @Test
    void runsOnTheHomeOfTheBuild() throws Exception {
        Path home = Path.of(System.getenv("JAVA_HOME"));
        assertEquals(home.toRealPath(), Path.of(System.getProperty("java.home")).toRealPath());
    }

    @Test
    void mocksAFinalClass() {
        Prices prices = mock();
        when(prices.of("tea")).thenReturn(100);
        assertEquals(110, new Till(prices).total(TEA));
        verify(prices).of("tea");
    }

    @Test
    void spiesOnARealObject() {
        Prices prices = spy(new Prices());
        assertThrows(IllegalArgumentException.class, () -> new Till(prices).total(List.of("tea", "soup")));
        verify(prices, times(2)).of(anyString());
    }

    @Test
    void mocksAStaticMethodThatIsHot() {
        Till till = Till.standard();
        for (int i = 0; i < 50_000; i++) {
            assertEquals(330, till.total(TEA));
        }
        try (var prices = mockStatic(Prices.class)) {
            prices.when(Prices::taxPercent).thenReturn(50);
            assertEquals(450, till.total(TEA));
        }
        assertEquals(330, till.total(TEA));
    }

    @Test
    void mocksConstruction() {
        try (var made = mockConstruction(Prices.class, (prices, context) -> when(prices.of("tea")).thenReturn(10))) {
            assertEquals(11, Till.standard().total(TEA));
            assertEquals(1, made.constructed().size());
        }
    }

    @Test
    void mocksTheLibrary() {
        UUID fixed = new UUID(0, 7);
        Consumer<String> printer = mock();
        try (var ids = mockStatic(UUID.class, CALLS_REAL_METHODS)) {
            ids.when(UUID::randomUUID).thenReturn(fixed);
            Till.standard().print(TEA, printer);
        }
        verify(printer).accept(fixed + ": 330");
    }
}
