import java.io.File;
import java.io.PrintWriter;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Initializes each class first, in a loader of its own, and writes down its statics or its throw. */
public class Statics {
    /** The arguments: a file of class names, the file to write, and the class path's entries. */
    public static void main(String[] args) throws Exception {
        URL[] path = new URL[args.length - 2];
        for (int i = 0; i < path.length; i++) path[i] = new File(args[i + 2]).toURI().toURL();
        try (PrintWriter out = new PrintWriter(args[1], "UTF-8")) {
            for (String name : Files.readAllLines(Paths.get(args[0]))) {
                try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getSystemClassLoader().getParent())) {
                    Thread.currentThread().setContextClassLoader(loader);
                    describe(name, loader, out);
                }
            }
        }
        System.exit(0);
    }

    static void describe(String name, ClassLoader loader, PrintWriter out) throws Exception {
        Class<?> type;
        try {
            type = Class.forName(name, true, loader);
        } catch (Error error) {
            Throwable thrown = error instanceof ExceptionInInitializerError ? error.getCause() : error;
            String message = thrown.getMessage() == null ? "" : ": " + thrown.getMessage();
            out.println(name + "\t" + escape(thrown.getClass().getName() + message.replace(name(loader), "'app'")));
            return;
        }
        Field[] fields;
        try {
            fields = type.getDeclaredFields();
        } catch (NoClassDefFoundError absentFieldType) {
            return;
        }
        for (Field field : fields) {
            if (Modifier.isStatic(field.getModifiers())) {
                field.setAccessible(true);
                out.println(name + "#" + field.getName() + "\t" + escape(spell(field.getType(), field.get(null))));
            }
        }
    }

    /** As HotSpot's messages name it. */
    static String name(ClassLoader loader) {
        return loader.getClass().getName() + " @" + Integer.toHexString(loader.hashCode());
    }

    static String spell(Class<?> type, Object value) {
        if (type == boolean.class) return (Boolean) value ? "1" : "0";
        if (type == char.class) return Integer.toString((Character) value);
        if (type == float.class) return "float " + Float.floatToIntBits((Float) value);
        if (type == double.class) return "double " + Double.doubleToLongBits((Double) value);
        if (type.isPrimitive() || value == null) return String.valueOf(value);
        return value instanceof String ? "'" + value + "'" : "object";
    }

    static String escape(String text) {
        StringBuilder escaped = new StringBuilder();
        for (char unit : text.toCharArray()) {
            escaped.append(unit >= ' ' && unit <= '~' ? String.valueOf(unit) : "\\u" + Integer.toHexString(unit));
        }
        return escaped.toString();
    }
}
