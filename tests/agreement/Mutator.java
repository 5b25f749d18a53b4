import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Makes damaged copies of real classes, each under a new name in its own package. A seed fixes them all. */
final class Mutator {
    private enum Change {
        CLASS_FLAG, MEMBER_FLAG, VERSION, SUPERCLASS, INTERFACE, INHERITED_SIGNATURE, DESCRIPTOR, TEXT, CONSTANT,
        ABSENT_CLASS, OTHER_CLASS, OPCODE, OPERAND, SWAP, LIMITS, HANDLER, STACK_MAP, ATTRIBUTE, ATTRIBUTE_BYTE, BYTE, LENGTH
    }

    private static final List<String> JDK_TYPES = List.of("java/lang/String", "java/lang/Runnable", "java/lang/Object",
        "java/lang/AbstractStringBuilder", "java/lang/Thread", "java/lang/Error", "java/lang/Cloneable", "java/lang/Enum",
        "java/util/AbstractList", "java/lang/constant/ConstantDesc", "sun/nio/ch/DirectBuffer", "[I", "no/Such");
    private static final String LENGTHS = "1".repeat(16) + "23233" + "2".repeat(5) + "1".repeat(28) + "2".repeat(5)
        + "1".repeat(73) + "3" + "1".repeat(20) + "3".repeat(16) + "200" + "1".repeat(6) + "3".repeat(7) + "55323113311043355";

    private final Map<String, byte[]> originals = new TreeMap<>();
    private final Map<String, List<String>> subtypes = new TreeMap<>();
    /** The names in each jar, so that small jars get their share. */
    private final List<List<String>> byJar = new ArrayList<>();
    private final Random random;
    private final int release;

    Mutator(List<String> jars, long seed, int release) throws IOException {
        this.random = new Random(seed);
        this.release = release;
        for (String path : jars) {
            List<String> names = new ArrayList<>();
            try (var jar = new ZipFile(path)) {
                for (ZipEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().matches("[\\w/$]+\\.class") && entry.getSize() < 30_000) {
                        add(entry.getName().replace(".class", ""), jar.getInputStream(entry).readAllBytes(), names);
                    }
                }
            }
            if (!names.isEmpty()) {
                byJar.add(names);
            }
        }
    }

    private void add(String name, byte[] bytes, List<String> names) {
        var file = new Specimen(bytes);
        if (Specimen.word(bytes, 6) <= release + 44 && originals.putIfAbsent(name, bytes) == null) {
            names.add(name);
            subtypes.computeIfAbsent(file.className(Specimen.word(file.head, 4)), key -> new ArrayList<>()).add(name);
        }
    }

    /** Writes the mutants to a jar, and gives each one's binary name with what was done to it. */
    Map<String, String> write(int count, Path jar) throws IOException {
        Map<String, String> changes = new TreeMap<>();
        try (var out = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(jar)))) {
            out.setLevel(1);
            while (changes.size() < count) {
                String original = pick(pick(byJar));
                String name = original + "_" + changes.size();
                var file = new Specimen(originals.get(original));
                file.rename(original, name);
                Change change = pick(List.of(Change.values()));
                // An old version sends new code through the old verifier.
                if (random.nextInt(5) == 0 && file.indexesOf(15).isEmpty()) {
                    Specimen.setWord(file.magicAndVersion, 6, 49 + random.nextInt(2));
                }
                try {
                    put(out, name, mutate(file, change));
                } catch (NoSuchElementException nothingToChange) {
                    continue;
                }
                changes.put(name.replace('/', '.'), change.name());
                // Some changes show only in a subclass.
                if (subtypes.containsKey(original) && changes.size() < count && change.compareTo(Change.VERSION) < 0) {
                    String child = pick(subtypes.get(original));
                    var copy = new Specimen(originals.get(child));
                    copy.rename(original, name);
                    copy.rename(child, child + "_" + changes.size());
                    put(out, child + "_" + changes.size(), copy.toBytes());
                    changes.put(child.replace('/', '.') + "_" + changes.size(), change + " in " + name);
                }
            }
        }
        return changes;
    }

    private static void put(ZipOutputStream out, String name, byte[] bytes) throws IOException {
        out.putNextEntry(new ZipEntry(name + ".class"));
        out.write(bytes);
    }

    private byte[] mutate(Specimen file, Change change) {
        switch (change) {
            case CLASS_FLAG -> flipBit(file.head);
            case MEMBER_FLAG -> flipBit(pick(file.members()).head());
            case VERSION -> {
                Specimen.setWord(file.magicAndVersion, 6, 44 + random.nextInt(release + 2));
                Specimen.setWord(file.magicAndVersion, 4, pick(List.of(0, 0, 0, 0, 3, 0xffff)));
            }
            case SUPERCLASS -> Specimen.setWord(file.head, 4, file.addClass(someClass(file)));
            case INTERFACE -> file.interfaces.add(file.addClass(someClass(file)));
            case INHERITED_SIGNATURE -> takeInheritedSignature(file);
            case DESCRIPTOR -> {
                List<Integer> descriptors = file.indexesOf(Specimen.UTF8).stream()
                    .filter(index -> file.text(index).matches("[(L\\[][^<]*[;VIJZ]|[IJZD]")).toList();
                byte[] target = random.nextBoolean() ? pick(file.members()).head() : file.pool.get(pick(file.indexesOf(12))).body();
                Specimen.setWord(target, target.length - 2, pick(descriptors));
            }
            case TEXT -> {
                int index = pick(file.indexesOf(Specimen.UTF8));
                int at = random.nextInt(file.text(index).length() + 1);
                String inserted = pick(List.of("", ".", ";", "/", "[", "<", ">", "(", ")", "V", "L", "J", "-", "9", "\0", "\300\200", "\303\251", "\301\201"));
                var text = new StringBuilder(file.text(index)).replace(at, at + random.nextInt(2), inserted);
                file.pool.set(index, Specimen.utf8(text.toString()));
            }
            case CONSTANT -> {
                int index = pick(file.indexesOf(pick(List.of(7, 8, 9, 10, 10, 11, 12, 15, 16, 18))));
                Specimen.Constant constant = file.pool.get(index);
                if (constant.body().length == 4 && random.nextBoolean()) {
                    file.pool.set(index, new Specimen.Constant(pick(List.of(3, 9, 10, 11, 12, 17, 18)), constant.body()));
                } else {
                    repoint(file, constant.body(), constant.body().length > 3 ? 2 * random.nextInt(2) : constant.body().length - 2);
                }
            }
            case ABSENT_CLASS -> file.rename(file.className(pick(file.indexesOf(Specimen.CLASS))), "no/Such");
            case OTHER_CLASS -> Specimen.setWord(file.pool.get(pick(file.indexesOf(Specimen.CLASS))).body(), 0,
                file.add(Specimen.utf8(someClass(file))));
            case OPCODE, OPERAND, SWAP, LIMITS, HANDLER -> mutateCode(file, pick(file.codes()).body(), change);
            case STACK_MAP -> nudge(pick(file.codes().stream().flatMap(code -> code.children().stream())
                .filter(attribute -> file.text(attribute.name()).equals("StackMapTable")).toList()).body());
            case ATTRIBUTE -> mutateAttributes(file, someAttributes(file));
            case ATTRIBUTE_BYTE -> nudge(pick(someAttributes(file)).body());
            case BYTE -> {
                return nudge(file.toBytes());
            }
            case LENGTH -> {
                return Arrays.copyOf(file.toBytes(), random.nextInt(file.toBytes().length * 9 / 8));
            }
        }
        return file.toBytes();
    }

    private void takeInheritedSignature(Specimen file) {
        Specimen.Member method = pick(file.methods);
        List<String> signature = pick(List.of(List.of("notify", "()V"), List.of("clone", "()Ljava/lang/Object;")));
        byte[] parent = originals.get(file.className(Specimen.word(file.head, 4)));
        if (parent != null) {
            var superclass = new Specimen(parent);
            byte[] head = pick(superclass.methods).head();
            signature = List.of(superclass.text(Specimen.word(head, 2)), superclass.text(Specimen.word(head, 4)));
        }
        byte[] head = method.head().clone();
        Specimen.setWord(head, 0, Specimen.word(head, 0) & 0xf | 0x100);
        Specimen.setWord(head, 2, file.add(Specimen.utf8(signature.get(0))));
        Specimen.setWord(head, 4, file.add(Specimen.utf8(signature.get(1))));
        file.methods.add(new Specimen.Member(head, List.of()));
    }

    /** {@code code} starts with max_stack, max_locals and the length, and ends with the exception table. */
    private void mutateCode(Specimen file, byte[] code, Change change) {
        List<Integer> starts = instructions(code);
        int end = starts.get(starts.size() - 1);
        int nth = random.nextInt(starts.size() - 1);
        int at = starts.get(nth);
        int length = starts.get(nth + 1) - at;
        switch (change) {
            case OPCODE -> code[at] = pick(IntStream.range(0, LENGTHS.length())
                .filter(opcode -> LENGTHS.charAt(opcode) - '0' == length).boxed()
                .filter(opcode -> Math.abs(opcode - (code[at] & 0xff)) < 8 || random.nextInt(8) == 0).toList()).byteValue();
            case OPERAND -> {
                int with = pick(starts.stream().filter(start -> start < end && LENGTHS.charAt(code[start] & 0xff) != '1').toList());
                if ((code[with] & 0xff) >= 178 && (code[with] & 0xff) <= 193 && (code[with] & 0xff) != 188) {
                    repoint(file, code, with + 1);
                } else if ((code[with] & 0xff) >= 153 && (code[with] & 0xff) <= 168) {
                    Specimen.setWord(code, with + 1, at - with);
                } else {
                    code[with + 1 + random.nextInt(starts.get(starts.indexOf(with) + 1) - with - 1)] += (byte) (random.nextInt(5) - 2);
                }
            }
            case SWAP -> {
                byte[] both = Arrays.copyOfRange(code, at, pick(starts.stream().skip(nth + 2).limit(1).toList()));
                IntStream.range(0, both.length).forEach(index -> code[at + index] = both[(index + length) % both.length]);
            }
            case LIMITS -> code[1 + 2 * random.nextInt(2)] -= (byte) (1 + random.nextInt(2));
            default -> {
                int word = pick(IntStream.range(0, (code.length - end - 2) / 2).boxed().toList());
                int value = word % 4 == 3 ? pick(file.indexesOf(Specimen.CLASS)) : at - 8 + random.nextInt(8) / 7;
                Specimen.setWord(code, end + 2 + 2 * word, value);
            }
        }
    }

    /** Where each instruction starts, and where the last one ends. */
    private static List<Integer> instructions(byte[] code) {
        var buffer = ByteBuffer.wrap(code);
        List<Integer> starts = new ArrayList<>(List.of(8));
        for (int at = 8; at < 8 + buffer.getInt(4); starts.add(at)) {
            int table = at + 4 & ~3;
            at = switch (code[at] & 0xff) {
                case 170 -> table + 16 + 4 * (buffer.getInt(table + 8) - buffer.getInt(table + 4));
                case 171 -> table + 8 + 8 * buffer.getInt(table + 4);
                case 196 -> at + ((code[at + 1] & 0xff) == 132 ? 6 : 4);
                default -> at + LENGTHS.charAt(code[at] & 0xff) - '0';
            };
        }
        return starts;
    }

    private List<Specimen.Attribute> someAttributes(Specimen file) {
        return switch (random.nextInt(3)) {
            case 0 -> file.attributes;
            case 1 -> pick(file.members()).attributes();
            default -> pick(file.codes()).children();
        };
    }

    private void mutateAttributes(Specimen file, List<Specimen.Attribute> list) {
        Specimen.Attribute chosen = pick(list);
        switch (random.nextInt(5)) {
            case 0 -> list.remove(chosen);
            case 1 -> list.add(chosen);
            case 2 -> someAttributes(file).add(new Specimen.Attribute(chosen.name(), chosen.body(), null));
            case 3 -> list.set(list.indexOf(chosen), new Specimen.Attribute(chosen.name(),
                Arrays.copyOf(chosen.body(), Math.max(0, chosen.body().length + 4 * random.nextInt(2) - 2)), chosen.children()));
            default -> {
                String name = pick(List.of("Synthetic", "Deprecated", "Signature", "NestHost", "NestMembers", "Record",
                    "PermittedSubclasses", "EnclosingMethod", "ConstantValue", "MethodParameters", "Exceptions", "SourceFile"));
                list.add(new Specimen.Attribute(file.add(Specimen.utf8(name)), chosen.body(), null));
            }
        }
    }

    /** Points an index at another constant, mostly one of the same kind. */
    private void repoint(Specimen file, byte[] bytes, int at) {
        int tag = file.pool.get(Math.min(Specimen.word(bytes, at), file.pool.size() - 1)).tag();
        Specimen.setWord(bytes, at, random.nextInt(5) == 0 ? random.nextInt(file.pool.size() + 1) : pick(file.indexesOf(tag)));
    }

    private String someClass(Specimen file) {
        return switch (random.nextInt(3)) {
            case 0 -> pick(JDK_TYPES);
            case 1 -> pick(pick(byJar));
            default -> file.className(pick(file.indexesOf(Specimen.CLASS)));
        };
    }

    private void flipBit(byte[] flags) {
        Specimen.setWord(flags, 0, Specimen.word(flags, 0) ^ 1 << random.nextInt(16));
    }

    private byte[] nudge(byte[] bytes) {
        if (bytes.length == 0) {
            throw new NoSuchElementException();
        }
        bytes[random.nextInt(bytes.length)] += (byte) (random.nextBoolean() ? 2 * random.nextInt(2) - 1 : 1 + random.nextInt(255));
        return bytes;
    }

    private <T> T pick(List<T> choices) {
        if (choices.isEmpty()) {
            throw new NoSuchElementException();
        }
        return choices.get(random.nextInt(choices.size()));
    }
}
