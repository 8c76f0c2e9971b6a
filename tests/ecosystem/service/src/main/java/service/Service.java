package service;

import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class Service {
    private final ExecutorService pool = Executors.newSingleThreadExecutor();

    public static void main(String[] args) {
        var environment = SpringApplication.run(Service.class, args).getEnvironment();
        System.out.println("Listening on " + environment.getProperty("local.server.port") + ".");
    }

    @GetMapping("/greet/{name}")
    Map<String, String> greet(@PathVariable String name) {
        return Map.of("hello", name);
    }

    /** The trace stays in one piece only if the agent has transformed the library's executor and HTTP client. */
    @GetMapping("/relay/{name}")
    String relay(@PathVariable String name, HttpServletRequest request) throws Exception {
        var greeting = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + request.getLocalPort() + "/greet/" + name));
        return pool.submit(() -> HttpClient.newHttpClient().send(greeting.build(), BodyHandlers.ofString())).get().body();
    }

    @GetMapping("/fail")
    String fail() {
        throw new IllegalStateException("on purpose");
    }
}
