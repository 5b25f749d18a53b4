import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import java.util.zip.ZipFile;

/** Compares {@code dryload classes} with HotSpot. {@code docs/agreement.md} says how to run it. */
public final class Agreement {
    private static final String USAGE = """
        Agreement DRYLOAD JDK WORK libraries FILE
        Agreement DRYLOAD JDK WORK jars JAR...
        Agreement DRYLOAD JDK WORK mutants COUNT SEED (JAR... | GROUP:ARTIFACT:VERSION...)""";

    private enum Match { SAME, OTHER_MESSAGE, OTHER_ABSENT_CLASS, DISAGREES }

    private final String dryload;
    private final Path jdk;
    private final Path work;
    private final int release;
    private final Map<Match, Integer> matches = new TreeMap<>();
    private final Map<String, Integer> verdicts = new TreeMap<>();
    private final SortedSet<String> jarNames = new TreeSet<>();

    private Agreement(String dryload, Path jdk, Path work) throws IOException {
        this.dryload = dryload;
        this.jdk = jdk;
        this.work = Files.createDirectories(work).toAbsolutePath();
        Process java = new ProcessBuilder(jdk.resolve("bin/java").toString(), "-version").redirectErrorStream(true).start();
        String about = new String(java.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        release = Integer.parseInt(about.replaceFirst("(?s).*? version \"(?:1\\.)?(\\d+).*", "$1"));
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length < 5) {
            throw new IllegalArgumentException(USAGE);
        }
        var agreement = new Agreement(arguments[0], Path.of(arguments[1]), Path.of(arguments[2]));
        List<String> rest = List.of(arguments).subList(4, arguments.length);
        double allowed = 0;
        switch (arguments[3]) {
            case "libraries" -> agreement.compareLibraries(Path.of(rest.get(0)));
            case "jars" -> agreement.compareJars(rest);
            case "mutants" -> {
                int count = Integer.parseInt(rest.get(0));
                agreement.compareMutants(count, Long.parseLong(rest.get(1)), rest.subList(2, rest.size()));
                allowed = count / 1000.0;
            }
            default -> throw new IllegalArgumentException(USAGE);
        }
        int classes = agreement.matches.values().stream().mapToInt(count -> count).sum();
        int disagreements = agreement.matches.getOrDefault(Match.DISAGREES, 0);
        System.out.println("HotSpot " + agreement.release + " says " + agreement.verdicts);
        System.out.println("agrees on " + (classes - disagreements) + " of " + classes + " classes in "
            + agreement.jarNames.size() + " jars: " + agreement.matches);
        System.exit(classes > 0 && disagreements <= allowed ? 0 : 1);
    }

    private void compareLibraries(Path list) throws Exception {
        for (String line : Files.readAllLines(list)) {
            if (!line.isBlank() && !line.startsWith("#")) {
                compareJars(resolve(line));
            }
        }
    }

    /** The class path that Maven makes of these coordinates. */
    private List<String> resolve(String coordinates) throws Exception {
        Path listing = work.resolve("class-path-" + Integer.toHexString(coordinates.hashCode()));
        if (!Files.exists(listing)) {
            String dependencies = coordinates.replaceAll("([^ :]+):([^ :]+):([^ :]+)",
                "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>");
            Path pom = Files.writeString(work.resolve("pom.xml"), "<project><modelVersion>4.0.0</modelVersion>"
                + "<groupId>g</groupId><artifactId>a</artifactId><version>1</version><dependencies>" + dependencies
                + "</dependencies></project>");
            run(new ProcessBuilder("mvn", "-B", "-q", "-f", pom.toString(), "-Dmdep.outputFile=" + listing,
                "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath").inheritIO());
        }
        return Arrays.stream(Files.readString(listing).split(File.pathSeparator)).filter(it -> it.endsWith(".jar")).toList();
    }

    private void compareJars(List<String> jars) throws Exception {
        SortedSet<String> names = new TreeSet<>();
        for (String path : jars) {
            try (var jar = new JarFile(new File(path), false, ZipFile.OPEN_READ, Runtime.Version.parse("" + release))) {
                jar.versionedStream().map(JarEntry::getName)
                    .filter(name -> name.endsWith(".class") && !name.startsWith("META-INF/") && !name.endsWith("module-info.class"))
                    .forEach(name -> names.add(name.substring(0, name.length() - ".class".length()).replace('/', '.')));
            }
        }
        compare(jars, names, Map.of());
    }

    private void compareMutants(int count, long seed, List<String> sources) throws Exception {
        List<String> jars = sources.get(0).endsWith(".jar") ? sources : resolve(String.join(" ", sources));
        Path mutants = work.resolve("mutants.jar");
        Map<String, String> changes = new Mutator(jars, seed, release).write(count, mutants);
        List<String> classPath = new ArrayList<>(jars);
        classPath.add(mutants.toString());
        compare(classPath, new TreeSet<>(changes.keySet()), changes);
    }

    private void compare(List<String> jars, SortedSet<String> names, Map<String, String> changes) throws Exception {
        jars.forEach(jar -> jarNames.add(new File(jar).getName()));
        String classPath = String.join(File.pathSeparator, jars);
        Path asked = Files.write(work.resolve("names.txt"), names);
        Path theirs = work.resolve("hotspot.tsv");
        Path ours = work.resolve("dryload.tsv");
        List<String> java = new ArrayList<>(List.of(jdk.resolve("bin/java").toString(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        if (release > 8) {
            java.add("--add-opens=java.base/java.lang.invoke=ALL-UNNAMED");
        }
        String withOracle = classPath + File.pathSeparator + System.getProperty("java.class.path");
        java.addAll(List.of("-cp", withOracle, "LinkAll", asked.toString(), theirs.toString()));
        run(new ProcessBuilder(java).directory(work.toFile()).inheritIO());
        run(new ProcessBuilder(dryload, "classes", "--jdk", jdk.toString(), "--class-path", classPath)
            .inheritIO().redirectOutput(ours.toFile()));

        Map<String, String> truths = read(theirs);
        Map<String, String> guesses = read(ours);
        for (String name : names) {
            String truth = truths.get(name);
            String guess = guesses.getOrDefault(name, "not listed");
            Match match = match(truth, guess);
            matches.merge(match, 1, Integer::sum);
            verdicts.merge(throwable(truth).replace("java.lang.", ""), 1, Integer::sum);
            if (match == Match.DISAGREES || match != Match.SAME && Boolean.getBoolean("messages")) {
                System.out.printf("%s %s %s%n    HotSpot %s%n    dryload %s%n", match, name, changes.getOrDefault(name, ""), truth, guess);
            }
        }
    }

    private static Match match(String truth, String guess) {
        if (!throwable(truth).equals(throwable(guess))) {
            return Match.DISAGREES;
        }
        String identityHash = " ?(@?0x\\p{XDigit}{6,}|@\\p{XDigit}{5,})";
        if (truth.replaceAll(identityHash, "").equals(guess.replaceAll(identityHash, ""))) {
            return Match.SAME;
        }
        return truth.startsWith("java.lang.NoClassDefFoundError") ? Match.OTHER_ABSENT_CLASS : Match.OTHER_MESSAGE;
    }

    private static String throwable(String verdict) {
        return verdict.split(":", 2)[0];
    }

    private static Map<String, String> read(Path listing) throws IOException {
        return Files.readAllLines(listing).stream().map(line -> line.split("\t", 2))
            .collect(Collectors.toMap(line -> line[0], line -> line[1]));
    }

    private static void run(ProcessBuilder command) throws Exception {
        int status = command.start().waitFor();
        if (status != 0) {
            throw new IOException(command.command().get(0) + " ended with status " + status);
        }
    }
}
