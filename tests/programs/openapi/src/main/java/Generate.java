import org.openapitools.codegen.DefaultGenerator;
import org.openapitools.codegen.config.CodegenConfigurator;

public class Generate {
    public static void main(String[] args) {
        var settings = new CodegenConfigurator().setGeneratorName("go").setInputSpec("api.yaml").setOutputDir("out");
        new DefaultGenerator().opts(settings.toClientOptInput()).generate();
    }
}
