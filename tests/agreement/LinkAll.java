import java.io.PrintWriter;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * The oracle: writes HotSpot's load-and-link verdict on each class named in one file to another, as
 * {@code dryload classes} prints it. No class is initialized. It runs on Java 8 too.
 */
public final class LinkAll {
    private LinkAll() {}

    public static void main(String[] arguments) throws Exception {
        Field trusted = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
        trusted.setAccessible(true);
        MethodHandles.Lookup lookup = (MethodHandles.Lookup) trusted.get(null);
        try (PrintWriter out = new PrintWriter(arguments[1], "UTF-8")) {
            for (String name : Files.readAllLines(Paths.get(arguments[0]))) {
                Throwable failure = loadAndLink(name, lookup);
                out.print(name + "\t" + (failure == null ? "ok" : failure.toString().split("[\r\n]", 2)[0]) + "\n");
            }
        }
    }

    /** HotSpot links a class before it looks for a member, and no class can declare this one. */
    private static Throwable loadAndLink(String name, MethodHandles.Lookup lookup) {
        try {
            Class<?> loaded = Class.forName(name, false, ClassLoader.getSystemClassLoader());
            lookup.findStaticGetter(loaded, "no;such;field", int.class);
            throw new AssertionError(name);
        } catch (NoSuchFieldException linked) {
            return null;
        } catch (IllegalAccessException wrapper) {
            return wrapper.getCause() == null ? wrapper : wrapper.getCause();
        } catch (ClassNotFoundException | LinkageError | RuntimeException failure) {
            return failure;
        }
    }
}
