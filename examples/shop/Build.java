import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** Builds the shop with nothing but a JDK: {@code java Build.java}. */
public class Build {
    public static void main(String[] args) throws IOException {
        compile("money", "out/money", "out/money");
        run("jar", "--create", "--file", "out/money.jar", "-C", "out/money", ".");
        compile("src", "out/shop", "out/money.jar");
    }

    private static void compile(String sources, String out, String classPath) throws IOException {
        try (Stream<Path> paths = Files.walk(Path.of(sources))) {
            Stream<String> flags = Stream.of("--release", "11", "-g", "-cp", classPath, "-d", out);
            Stream<String> files = paths.map(Path::toString).filter(name -> name.endsWith(".java"));
            run("javac", Stream.concat(flags, files).toArray(String[]::new));
        }
    }

    private static void run(String tool, String... args) {
        if (ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, args) != 0) {
            System.exit(1);
        }
    }
}
