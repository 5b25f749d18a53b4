import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A class file taken apart just far enough to be changed and put together again (JVMS §4.1). */
final class Specimen {
    static final int UTF8 = 1;
    static final int CLASS = 7;

    /** A Utf8 entry's body has no length in front. The slot after a long or a double has tag 0. */
    record Constant(int tag, byte[] body) {}

    /** Only a {@code Code} attribute has children, and then {@code body} is what comes before them. */
    record Attribute(int name, byte[] body, List<Attribute> children) {}

    /** {@code head} holds the flags, the name and the descriptor. */
    record Member(byte[] head, List<Attribute> attributes) {}

    final byte[] magicAndVersion;
    final List<Constant> pool = new ArrayList<>(List.of(new Constant(0, new byte[0])));
    /** The flags, this class and the superclass. */
    final byte[] head;
    final List<Integer> interfaces = new ArrayList<>();
    final List<Member> fields;
    final List<Member> methods;
    final List<Attribute> attributes;
    private final ByteBuffer in;

    Specimen(byte[] bytes) {
        in = ByteBuffer.wrap(bytes);
        magicAndVersion = take(8);
        for (int count = in.getChar(); pool.size() < count; ) {
            int tag = in.get();
            pool.add(new Constant(tag, take(switch (tag) {
                case UTF8 -> in.getChar();
                case 5, 6 -> 8;
                case 7, 8, 16, 19, 20 -> 2;
                case 15 -> 3;
                default -> 4;
            })));
            if (tag == 5 || tag == 6) {
                pool.add(pool.get(0));
            }
        }
        head = take(6);
        IntStream.range(0, in.getChar()).forEach(nth -> interfaces.add((int) in.getChar()));
        fields = readMembers();
        methods = readMembers();
        attributes = readAttributes();
    }

    private byte[] take(int count) {
        byte[] bytes = new byte[count];
        in.get(bytes);
        return bytes;
    }

    private List<Member> readMembers() {
        List<Member> members = new ArrayList<>();
        IntStream.range(0, in.getChar()).forEach(nth -> members.add(new Member(take(6), readAttributes())));
        return members;
    }

    private List<Attribute> readAttributes() {
        List<Attribute> list = new ArrayList<>();
        for (int left = in.getChar(); left > 0; left--) {
            int name = in.getChar();
            int length = in.getInt();
            if (text(name).equals("Code")) {
                int handlers = 8 + in.getInt(in.position() + 4);
                list.add(new Attribute(name, take(handlers + 2 + 8 * in.getChar(in.position() + handlers)), readAttributes()));
            } else {
                list.add(new Attribute(name, take(length), null));
            }
        }
        return list;
    }

    static int word(byte[] bytes, int at) {
        return ByteBuffer.wrap(bytes).getChar(at);
    }

    static void setWord(byte[] bytes, int at, int value) {
        ByteBuffer.wrap(bytes).putChar(at, (char) value);
    }

    /** One character for each byte, so that any text survives a round trip. */
    String text(int index) {
        return new String(pool.get(index).body, StandardCharsets.ISO_8859_1);
    }

    static Constant utf8(String text) {
        return new Constant(UTF8, text.getBytes(StandardCharsets.ISO_8859_1));
    }

    String className(int index) {
        return text(word(pool.get(index).body, 0));
    }

    int add(Constant constant) {
        pool.add(constant);
        return pool.size() - 1;
    }

    int addClass(String name) {
        return add(new Constant(CLASS, ByteBuffer.allocate(2).putChar((char) add(utf8(name))).array()));
    }

    List<Integer> indexesOf(int tag) {
        return IntStream.range(1, pool.size()).filter(index -> pool.get(index).tag == tag).boxed().toList();
    }

    /** Renames a class wherever this file names it, descriptors included. */
    void rename(String from, String to) {
        for (int index : indexesOf(UTF8)) {
            pool.set(index, utf8(text(index).equals(from) ? to : text(index).replace("L" + from + ";", "L" + to + ";")));
        }
    }

    List<Member> members() {
        return Stream.concat(fields.stream(), methods.stream()).toList();
    }

    List<Attribute> codes() {
        return methods.stream().flatMap(method -> method.attributes.stream()).filter(it -> it.children != null).toList();
    }

    byte[] toBytes() {
        var out = new ByteArrayOutputStream();
        out.writeBytes(magicAndVersion);
        writeWord(out, pool.size());
        for (Constant constant : pool) {
            if (constant.tag != 0) {
                out.write(constant.tag);
            }
            if (constant.tag == UTF8) {
                writeWord(out, constant.body.length);
            }
            out.writeBytes(constant.body);
        }
        out.writeBytes(head);
        writeWord(out, interfaces.size());
        interfaces.forEach(index -> writeWord(out, index));
        for (List<Member> members : List.of(fields, methods)) {
            writeWord(out, members.size());
            for (Member member : members) {
                out.writeBytes(member.head);
                out.writeBytes(toBytes(member.attributes));
            }
        }
        out.writeBytes(toBytes(attributes));
        return out.toByteArray();
    }

    private static byte[] toBytes(List<Attribute> attributes) {
        var out = new ByteArrayOutputStream();
        writeWord(out, attributes.size());
        for (Attribute attribute : attributes) {
            byte[] children = attribute.children == null ? new byte[0] : toBytes(attribute.children);
            writeWord(out, attribute.name);
            out.writeBytes(ByteBuffer.allocate(4).putInt(attribute.body.length + children.length).array());
            out.writeBytes(attribute.body);
            out.writeBytes(children);
        }
        return out.toByteArray();
    }

    private static void writeWord(ByteArrayOutputStream out, int word) {
        out.write(word >> 8);
        out.write(word);
    }
}
