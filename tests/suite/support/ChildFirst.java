import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;

/** Runs a main class in a loader that looks at its own entries first. Arguments: the class, then the entries. */
public class ChildFirst extends URLClassLoader {
    ChildFirst() {
        super("plugin", new URL[0], getSystemClassLoader());
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        return findResource(name.replace('.', '/') + ".class") != null ? findClass(name) : super.loadClass(name, resolve);
    }

    public static void main(String[] args) throws Throwable {
        ChildFirst loader = new ChildFirst();
        for (int i = 1; i < args.length; i++) loader.addURL(new File(args[i]).toURI().toURL());
        try {
            loader.loadClass(args[0]).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }
}
