import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import javax.tools.ToolProvider;

/** Reads javac's arguments, a line a run and split by tabs, and answers with its status and its log. */
public class Compiler {
    public static void main(String[] unused) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = in.readLine()) != null; ) {
            ByteArrayOutputStream log = new ByteArrayOutputStream();
            int status = ToolProvider.getSystemJavaCompiler().run(null, log, log, line.split("\t"));
            System.out.println(status + " " + log.toString().replace('\n', '\t'));
        }
    }
}
