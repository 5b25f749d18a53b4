package dryload;

import static dryload.Json.json;
import static dryload.Json.map;
import static dryload.Plugins.APACHE;
import static dryload.Plugins.first;
import static dryload.Plugins.inside;
import static dryload.Plugins.isPackaged;
import static dryload.Plugins.jdk;
import static dryload.Plugins.jvmArguments;
import static dryload.Plugins.kind;
import static dryload.Plugins.sourceSet;
import static dryload.Plugins.values;
import static dryload.Plugins.words;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.ActivationFile;
import org.apache.maven.model.InputLocation;
import org.apache.maven.model.Profile;
import org.apache.maven.project.DefaultDependencyResolutionRequest;
import org.apache.maven.project.DependencyResolutionException;
import org.apache.maven.project.DependencyResolutionResult;
import org.apache.maven.project.MavenProject;
import org.apache.maven.project.ProjectDependenciesResolver;
import org.apache.maven.toolchain.ToolchainManager;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.graph.DependencyFilter;
import org.eclipse.aether.graph.DependencyNode;
import org.eclipse.aether.repository.WorkspaceReader;
import org.eclipse.aether.repository.WorkspaceRepository;
import org.eclipse.aether.resolution.ArtifactRequest;

/**
 * A Maven core extension that writes what Maven knows of each module, as model.rs reads it, and then
 * stops Maven before any plugin has run. It is Java 8, and uses only Maven's own libraries.
 */
public class Describe extends AbstractMavenLifecycleParticipant {
    private ProjectDependenciesResolver resolver;
    private RepositorySystem repositories;
    private ToolchainManager toolchains;

    private final boolean tests = "true".equals(System.getenv("DRYLOAD_TESTS"));
    private final Map<String, MavenProject> reactor = new HashMap<>();
    private final Map<String, DependencyNode> wholeGraphs = new HashMap<>();
    private final Set<String> inputs = new TreeSet<>();
    private boolean floating;
    private DefaultRepositorySystemSession plain;
    private DefaultRepositorySystemSession verbose;

    @Override
    public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
        for (MavenProject project : session.getAllProjects()) {
            reactor.put(project.getGroupId() + ":" + project.getArtifactId() + ":" + project.getVersion(), project);
            addInputs(project);
        }
        plain = new DefaultRepositorySystemSession(session.getRepositorySession());
        plain.setWorkspaceReader(new Siblings(plain.getWorkspaceReader()));
        verbose = new DefaultRepositorySystemSession(plain);
        verbose.setConfigProperty("aether.conflictResolver.verbose", true);

        List<Object> modules = new ArrayList<>();
        for (MavenProject project : session.getProjects()) {
            if (!Arrays.asList("pom", "bom", "ear", "maven-archetype").contains(project.getPackaging())) {
                modules.add(module(session, project));
            }
        }
        for (File file : Arrays.asList(
                session.getRequest().getUserSettingsFile(), session.getRequest().getGlobalSettingsFile(),
                session.getRequest().getUserToolchainsFile(), session.getRequest().getGlobalToolchainsFile())) {
            if (file != null) inputs.add(file.getAbsolutePath());
        }
        try {
            String model = json(map("modules", modules, "inputs", inputs, "floating", floating));
            Files.write(Paths.get(System.getenv("DRYLOAD_MODEL"), "maven.json"), model.getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new MavenExecutionException("cannot write the model", e);
        }
        throw new MavenExecutionException("dryload has read the model", (File) null);
    }

    private void addInputs(MavenProject project) {
        for (MavenProject pom = project; pom != null; pom = pom.getParent()) {
            if (pom.getFile() != null) inputs.add(pom.getFile().getPath());
            for (Profile profile : pom.getModel().getProfiles()) {
                ActivationFile file = profile.getActivation() == null ? null : profile.getActivation().getFile();
                for (String path : file == null ? new String[0] : new String[] {file.getExists(), file.getMissing()}) {
                    if (path != null) inputs.add(inside(project, path.replaceFirst("^\\$\\{(project\\.)?basedir}", ".")));
                }
            }
        }
        // An imported BOM is not a parent, but each version that it manages says where it came from.
        for (org.apache.maven.model.Dependency dependency : managed(project)) {
            InputLocation location = dependency.getLocation("version");
            if (fileOf(location) != null) inputs.add(fileOf(location));
        }
    }

    private Object module(MavenSession session, MavenProject project) {
        String kind = kind(project);
        Map<String, Object> main = sourceSet(project, "main", project.getBuild().getOutputDirectory());
        Map<String, Object> test = sourceSet(project, "test", project.getBuild().getTestOutputDirectory());
        List<Object> items = new ArrayList<>(), testItems = new ArrayList<>(), omitted = new ArrayList<>();
        List<String> unresolved = new ArrayList<>();
        DependencyResolutionResult result = resolve(project, plain, (node, parents) ->
                tests || node.getDependency() == null || !"test".equals(node.getDependency().getScope()));
        result.getCollectionErrors().forEach(error -> unresolved.add(error.getMessage()));
        for (Dependency dependency : result.getUnresolvedDependencies()) {
            result.getResolutionErrors(dependency).forEach(error -> unresolved.add(error.getMessage()));
        }

        Set<String> present = new HashSet<>();
        walk(result.getDependencyGraph(), new ArrayList<>(), (node, via) -> {
            Artifact artifact = node.getArtifact();
            if (!"test".equals(node.getDependency().getScope())) present.add(key(artifact));
            floating |= node.getVersionConstraint() != null && node.getVersionConstraint().getRange() != null;
            if (artifact.getFile() == null) return;
            if (artifact.isSnapshot() && !reactor.containsKey(coordinates(artifact))) {
                floating = true;
                inputs.add(new File(artifact.getFile().getParentFile(),
                        artifact.getArtifactId() + "-" + artifact.getBaseVersion() + ".pom").getPath());
            }
            if (!artifact.getFile().isDirectory() && !isOnClassPath(artifact)) return;
            String scope = node.getDependency().getScope();
            Object dependency = describe(project, node, via);
            if (tests) testItems.add(map("file", artifact.getFile(), "dependency", dependency, "compile", true, "runtime", true));
            if (!"test".equals(scope)) {
                items.add(map("file", artifact.getFile(), "dependency", dependency,
                        "compile", !"runtime".equals(scope), "runtime", isPackaged(project, kind, node.getDependency())));
            }
        });
        if (unresolved.isEmpty()) {
            addLostConflicts(project, omitted);
            addExcluded(project, result.getDependencyGraph(), present, omitted);
        }

        main.putAll(map("task", selector(project), "items", items, "omitted", omitted, "unresolved", unresolved, "jvm_args", jvmArguments(project)));
        testItems.add(0, map("file", project.getBuild().getOutputDirectory(), "compile", true, "runtime", true));
        test.putAll(map("task", selector(project), "items", testItems, "omitted", omitted,
                "jvm_args", words(values(project, APACHE + "surefire-plugin", "argLine"), project.getProperties().getProperty("argLine"))));
        String launched = first(values(project, "org.openjfx:javafx-maven-plugin", "mainClass"), "");
        return map("name", project.getArtifactId(), "folder", project.getBasedir(), "build_file", project.getFile(),
                "kind", kind, "jdk", jdk(toolchains, session, project), "source_sets", Arrays.asList(main, test),
                "main_module", launched.contains("/") ? launched.split("/")[0] : null);
    }

    /** For `-pl`. Maven does not count a sibling on the annotation processor path among what a module needs. */
    private String selector(MavenProject project) {
        List<String> processors = values(project, APACHE + "compiler-plugin", "artifactId");
        return reactor.values().stream().filter(it -> it.equals(project) || processors.contains(it.getArtifactId()))
                .map(it -> it.getGroupId() + ":" + it.getArtifactId()).collect(Collectors.joining(","));
    }

    private static boolean isOnClassPath(Artifact artifact) {
        return "true".equals(artifact.getProperty("constitutesBuildPath", "")) || "jar".equals(artifact.getExtension());
    }

    private DependencyResolutionResult resolve(MavenProject project, RepositorySystemSession session, DependencyFilter filter) {
        try {
            return resolver.resolve(new DefaultDependencyResolutionRequest(project, session).setResolutionFilter(filter));
        } catch (DependencyResolutionException e) {
            return e.getResult();
        }
    }

    private void addLostConflicts(MavenProject project, List<Object> omitted) {
        Set<String> seen = new HashSet<>();
        walk(resolve(project, verbose, (node, parents) -> false).getDependencyGraph(), new ArrayList<>(), (node, via) -> {
            DependencyNode winner = (DependencyNode) node.getData().get("conflict.winner");
            Artifact loser = node.getArtifact();
            if (winner != null && !winner.getArtifact().getBaseVersion().equals(loser.getBaseVersion())
                    && !"test".equals(node.getDependency().getScope()) && seen.add(coordinates(loser))) {
                omitted.add(map("dependency", describe(project, node, via), "file", localFile(loser),
                        "winner", winner.getArtifact().getBaseVersion()));
            }
        });
    }

    /** Asks what each direct dependency would have brought without its exclusions. */
    private void addExcluded(MavenProject project, DependencyNode root, Set<String> present, List<Object> omitted) {
        for (DependencyNode direct : root.getChildren()) {
            org.apache.maven.model.Dependency declared = find(project.getDependencies(), direct.getArtifact());
            if (declared == null || declared.getExclusions().isEmpty() || "test".equals(declared.getScope())) continue;
            DependencyNode whole = wholeGraphs.computeIfAbsent(coordinates(direct.getArtifact()), unused -> {
                Dependency unrestricted = direct.getDependency().setExclusions(Collections.emptyList());
                try {
                    return repositories.collectDependencies(plain, new CollectRequest(
                            Collections.singletonList(unrestricted), null, project.getRemoteProjectRepositories())).getRoot();
                } catch (RepositoryException e) {
                    return null; // It may have been excluded because it cannot be had.
                }
            });
            walk(whole, new ArrayList<>(), (node, via) -> {
                Artifact artifact = node.getArtifact();
                List<DependencyNode> path = new ArrayList<>(via);
                path.add(node);
                for (org.apache.maven.model.Exclusion exclusion : declared.getExclusions()) {
                    if (path.stream().skip(1).anyMatch(step -> matches(exclusion, step.getArtifact())) && present.add(key(artifact))) {
                        boolean named = artifact.getArtifactId().equals(exclusion.getArtifactId());
                        omitted.add(map("dependency", describe(project, node, via), "file", named ? fetch(node) : localFile(artifact),
                                "exclusion", place(exclusion.getLocation("artifactId"))));
                    }
                }
            });
        }
    }

    private static boolean matches(org.apache.maven.model.Exclusion exclusion, Artifact artifact) {
        return Arrays.asList("*", artifact.getGroupId()).contains(exclusion.getGroupId())
                && Arrays.asList("*", artifact.getArtifactId()).contains(exclusion.getArtifactId());
    }

    private File fetch(DependencyNode node) {
        try {
            return repositories.resolveArtifact(plain, new ArtifactRequest(node)).getArtifact().getFile();
        } catch (RepositoryException e) {
            return null;
        }
    }

    private File localFile(Artifact artifact) {
        return new File(plain.getLocalRepository().getBasedir(), plain.getLocalRepositoryManager().getPathForLocalArtifact(artifact));
    }

    private static Object describe(MavenProject project, DependencyNode node, List<DependencyNode> via) {
        Artifact artifact = node.getArtifact();
        org.apache.maven.model.Dependency direct = find(project.getDependencies(), (via.isEmpty() ? node : via.get(0)).getArtifact());
        org.apache.maven.model.Dependency managed = find(managed(project), artifact);
        return map("group", artifact.getGroupId(), "artifact", artifact.getArtifactId(), "version", artifact.getBaseVersion(),
                "scope", node.getDependency().getScope(), "optional", node.getDependency().isOptional(),
                "via", via.stream().map(step -> coordinates(step.getArtifact())).collect(Collectors.toList()),
                "declared", direct == null ? null : place(direct.getLocation("artifactId")),
                "versioned", managed == null || !artifact.getBaseVersion().equals(managed.getVersion())
                        ? null : place(managed.getLocation("version")));
    }

    private static List<org.apache.maven.model.Dependency> managed(MavenProject project) {
        return project.getDependencyManagement() == null ? Collections.emptyList() : project.getDependencyManagement().getDependencies();
    }

    private static org.apache.maven.model.Dependency find(List<org.apache.maven.model.Dependency> list, Artifact artifact) {
        return list.stream().filter(it -> artifact.getArtifactId().equals(it.getArtifactId())
                && artifact.getGroupId().equals(it.getGroupId())).findFirst().orElse(null);
    }

    private static String fileOf(InputLocation location) {
        String source = location == null || location.getSource() == null ? null : location.getSource().getLocation();
        // Maven 4 gives a URI.
        return source != null && source.startsWith("file:") ? Paths.get(URI.create(source)).toString() : source;
    }

    private static Object place(InputLocation location) {
        if (fileOf(location) == null || location.getLineNumber() < 1) return null;
        Object position = map("line", location.getLineNumber(), "column", Math.max(1, location.getColumnNumber()));
        return map("file", fileOf(location), "start", position, "end", position);
    }

    private interface Visitor {
        void visit(DependencyNode node, List<DependencyNode> via);
    }

    /** In class path order. */
    private static void walk(DependencyNode parent, List<DependencyNode> via, Visitor visitor) {
        for (DependencyNode node : parent == null ? Collections.<DependencyNode>emptyList() : parent.getChildren()) {
            if (via.contains(node)) continue;
            visitor.visit(node, via);
            via.add(node);
            walk(node, via, visitor);
            via.remove(via.size() - 1);
        }
    }

    /** Answers for the build's own modules, so that none need be installed, or even compiled. */
    private final class Siblings implements WorkspaceReader {
        private final WorkspaceReader others;

        Siblings(WorkspaceReader others) {
            this.others = others;
        }

        @Override
        public WorkspaceRepository getRepository() {
            return others == null ? new WorkspaceRepository() : others.getRepository();
        }

        @Override
        public List<String> findVersions(Artifact artifact) {
            return others == null ? Collections.emptyList() : others.findVersions(artifact);
        }

        @Override
        public File findArtifact(Artifact artifact) {
            MavenProject project = reactor.get(coordinates(artifact));
            if (project == null) return others == null ? null : others.findArtifact(artifact);
            String classifier = artifact.getClassifier();
            if ("pom".equals(artifact.getExtension())) return project.getFile();
            if ("tests".equals(classifier)) return new File(project.getBuild().getTestOutputDirectory());
            boolean relocates = !values(project, APACHE + "shade-plugin", "shadedPattern").isEmpty()
                    && !values(project, APACHE + "shade-plugin", "shadedArtifactAttached").contains("true");
            if ("jar".equals(artifact.getExtension()) && (classifier.isEmpty() && !relocates || "classes".equals(classifier))) {
                return new File(project.getBuild().getOutputDirectory());
            }
            String name = project.getBuild().getFinalName() + (classifier.isEmpty() ? "" : "-" + classifier);
            return new File(project.getBuild().getDirectory(), name + "." + artifact.getExtension());
        }
    }

    private static String key(Artifact artifact) {
        return artifact.getGroupId() + ":" + artifact.getArtifactId();
    }

    private static String coordinates(Artifact artifact) {
        return key(artifact) + ":" + artifact.getBaseVersion();
    }
}
