package dryload;

import static dryload.Json.map;

import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.project.MavenProject;
import org.apache.maven.toolchain.Toolchain;
import org.apache.maven.toolchain.ToolchainManager;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.graph.Dependency;

/** What a module's plugins say about its sources, its JDK and how it is packaged. */
final class Plugins {
    private static final String BOOT = "org.springframework.boot:spring-boot-maven-plugin";
    static final String APACHE = "org.apache.maven.plugins:maven-";

    static Map<String, Object> sourceSet(MavenProject project, String name, String output) {
        boolean isMain = "main".equals(name);
        List<String> sources = new ArrayList<>(isMain ? project.getCompileSourceRoots() : project.getTestCompileSourceRoots());
        // Plugins add their source roots only when they run.
        for (String language : Arrays.asList("kotlin", "scala", "groovy")) {
            boolean compiled = project.getBuildPlugins().stream().anyMatch(plugin -> plugin.getArtifactId().contains(language)
                    || "groovy".equals(language) && plugin.getArtifactId().startsWith("gmaven"));
            if (compiled) sources.add("src/" + name + "/" + language);
        }
        for (Plugin plugin : project.getBuildPlugins()) {
            plugin.getExecutions().forEach(execution -> {
                List<String> goals = execution.getGoals();
                if (goals.contains(isMain ? "add-source" : "add-test-source") || goals.contains(isMain ? "compile" : "test-compile")) {
                    collect(execution.getConfiguration(), "source", "sources", sources);
                    collect(execution.getConfiguration(), "sourceDir", "sourceDirs", sources);
                }
            });
        }
        List<String> resources = (isMain ? project.getResources() : project.getTestResources()).stream()
                .map(resource -> inside(project, resource.getDirectory())).collect(Collectors.toList());
        return map("name", name, "outputs", Arrays.asList(output), "resources", resources,
                "sources", sources.stream().map(path -> inside(project, path)).distinct().collect(Collectors.toList()),
                "build_folder", project.getBuild().getDirectory());
    }

    static String kind(MavenProject project) {
        String packaging = project.getPackaging();
        if (Arrays.asList("apk", "aar", "apklib").contains(packaging)) return "android";
        if (packaging.startsWith("eclipse-")) return "tycho";
        if (project.getPlugin(BOOT) != null && !values(project, BOOT, "skip").contains("true")
                && !"true".equals(project.getProperties().getProperty("spring-boot.repackage.skip"))) return "boot";
        if ("war".equals(packaging)) return "war";
        if ("maven-plugin".equals(packaging)) return "maven-plugin";
        if (Arrays.asList("hpi", "jenkins-plugin", "ejb", "rar", "nar").contains(packaging)) return "hosted";
        for (String packer : Arrays.asList(APACHE + "jar-plugin", APACHE + "shade-plugin", APACHE + "assembly-plugin",
                "org.codehaus.mojo:appassembler-maven-plugin", "org.openjfx:javafx-maven-plugin")) {
            if (!values(project, packer, "mainClass").isEmpty() || !values(project, packer, "Main-Class").isEmpty()) return "application";
        }
        return "library";
    }

    /** Whether a dependency is there when the module runs as it is packaged. */
    static boolean isPackaged(MavenProject project, String kind, Dependency dependency) {
        String scope = dependency.getScope();
        boolean usual = "compile".equals(scope) || "runtime".equals(scope);
        if ("war".equals(kind)) return usual && !dependency.isOptional();
        // Nothing packs a system jar, but whoever names one means it to be at that path.
        if (!"boot".equals(kind)) return usual || "system".equals(scope) && !"application".equals(kind);

        Artifact artifact = dependency.getArtifact();
        List<String> excluded = new ArrayList<>(Arrays.asList("spring-boot-docker-compose"));
        if (!values(project, BOOT, "excludeDevtools").contains("false")) excluded.add("spring-boot-devtools");
        configurations(project, BOOT).forEach(configuration -> collect(configuration, "artifactId", "exclude", excluded));
        String groups = first(values(project, BOOT, "excludeGroupIds"), "");
        if (excluded.contains(artifact.getArtifactId()) || Arrays.asList(groups.split("\\s*,\\s*")).contains(artifact.getGroupId())) return false;
        boolean before4 = String.valueOf(project.getPlugin(BOOT).getVersion()).matches("[123]\\..*");
        if (dependency.isOptional() && !"true".equals(first(values(project, BOOT, "includeOptional"), String.valueOf(before4)))) return false;
        return !"system".equals(scope) || values(project, BOOT, "includeSystemScope").contains("true");
    }

    static List<String> jvmArguments(MavenProject project) {
        List<String> arguments = words(values(project, BOOT, "jvmArguments"), null);
        for (Plugin plugin : project.getBuildPlugins()) {
            for (String attribute : Arrays.asList("Add-Opens", "Add-Exports")) {
                for (String grant : words(values(project, plugin.getKey(), attribute), null)) {
                    arguments.add(("Add-Opens".equals(attribute) ? "--add-opens=" : "--add-exports=") + grant + "=ALL-UNNAMED");
                }
            }
        }
        return arguments;
    }

    static String jdk(ToolchainManager toolchains, MavenSession session, MavenProject project) {
        for (String[] place : new String[][] {{"compiler-plugin", "jdkToolchain"}, {"toolchains-plugin", "jdk"}}) {
            Map<String, String> wanted = new HashMap<>();
            for (String name : Arrays.asList("version", "vendor", "id")) {
                List<String> found = new ArrayList<>();
                configurations(project, APACHE + place[0]).forEach(configuration -> collect(configuration, name, place[1], found));
                if (!found.isEmpty()) wanted.put(name, found.get(0));
            }
            if (wanted.isEmpty()) continue;
            for (Toolchain toolchain : toolchains.getToolchains(session, "jdk", wanted)) {
                String java = toolchain.findTool("java");
                if (java != null) return new File(java).getParentFile().getParent();
            }
        }
        return null;
    }

    private static List<Object> configurations(MavenProject project, String key) {
        List<Object> configurations = new ArrayList<>();
        Plugin plugin = project.getPlugin(key);
        if (plugin != null) {
            configurations.add(plugin.getConfiguration());
            plugin.getExecutions().forEach(execution -> configurations.add(execution.getConfiguration()));
        }
        return configurations;
    }

    /** The text of each element of this name in a plugin's configuration, at any depth. */
    static List<String> values(MavenProject project, String key, String name) {
        List<String> values = new ArrayList<>();
        configurations(project, key).forEach(configuration -> collect(configuration, name, null, values));
        return values;
    }

    private static void collect(Object element, String name, String parent, List<String> values) {
        for (Xpp3Dom child : element instanceof Xpp3Dom ? ((Xpp3Dom) element).getChildren() : new Xpp3Dom[0]) {
            boolean named = child.getName().equals(name) && (parent == null || parent.equals(((Xpp3Dom) element).getName()));
            // Boot's parent leaves `${start-class}` unset in every library.
            if (named && child.getValue() != null && !child.getValue().matches("\\$\\{[^}]*}")) values.add(child.getValue().trim());
            collect(child, name, parent, values);
        }
    }

    static List<String> words(List<String> values, String otherwise) {
        return Arrays.stream(first(values, otherwise == null ? "" : otherwise).split("\\s+"))
                .filter(word -> !word.isEmpty() && !word.contains("${")).collect(Collectors.toList());
    }

    static String first(List<String> values, String otherwise) {
        return values.isEmpty() ? otherwise : values.get(0);
    }

    static String inside(MavenProject project, String path) {
        return (new File(path).isAbsolute() ? new File(path) : new File(project.getBasedir(), path)).toPath().normalize().toString();
    }
}
