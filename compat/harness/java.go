package harness

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed pom.xml
	pom []byte
	//go:embed suites.xml
	suitesPOM []byte
	//go:embed log4j.properties
	logSettings []byte
)

// FsShell is the main class behind "hdfs dfs".
const FsShell = "org.apache.hadoop.fs.FsShell"

// BriefJVMs spares every JVM that this package starts its optimising compiler, on
// which a short run spends more than it gains. It is for tests, never for timing.
var BriefJVMs bool

// BriefOptions are those of such a JVM.
const BriefOptions = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

// Java runs Apache Hadoop's classes, and programs compiled against them.
type Java struct {
	// Jars is the folder that holds Hadoop's jars and their dependencies.
	Jars string

	home      string
	classPath []string
	hostsFile string
}

// InstallJava installs Apache Hadoop and compiles the programs in sourceDir,
// which is relative to the root of the repository.
func InstallJava(ctx context.Context, sourceDir string) (*Java, error) {
	return installJava(ctx, sourceDir)
}

// InstallJavaSuites is InstallJava with Apache's test suites and JUnit as well.
func InstallJavaSuites(ctx context.Context, sourceDir string) (*Java, error) {
	suites, err := installJars(ctx, "suites", suitesPOM)
	if err != nil {
		return nil, err
	}
	return installJava(ctx, sourceDir, filepath.Join(suites, "*"))
}

func installJava(ctx context.Context, sourceDir string, libraries ...string) (*Java, error) {
	home, err := javaHome(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := installJars(ctx, "hadoop", pom)
	if err != nil {
		return nil, err
	}
	everyJar := strings.Join(append(libraries, filepath.Join(jars, "*")), ":")
	programs, err := compile(ctx, sourceDir, everyJar)
	if err != nil {
		return nil, err
	}
	hostsFile, err := loopbackHosts()
	if err != nil {
		return nil, err
	}
	return &Java{Jars: jars, home: home, classPath: []string{programs, everyJar}, hostsFile: hostsFile}, nil
}

// Command runs a main class with the Hadoop settings in confDir.
func (j *Java) Command(ctx context.Context, confDir, class string, args ...string) *exec.Cmd {
	return j.command(ctx, confDir, nil, class, args...)
}

func (j *Java) command(ctx context.Context, confDir string, properties []string, class string, args ...string) *exec.Cmd {
	classPath := strings.Join(append([]string{confDir}, j.classPath...), ":")
	command := exec.CommandContext(ctx, "java", slices.Concat(j.options(), properties, []string{"-cp", classPath, class}, args)...)
	command.SysProcAttr = diesWithUs() // a client would go on retrying its lost cluster for many minutes
	return command
}

// options keep a JVM's traffic on loopback, and its lookups off DNS.
func (j *Java) options() []string {
	options := []string{"-Djava.net.preferIPv4Stack=true", "-Djdk.net.hosts.file=" + j.hostsFile}
	if BriefJVMs {
		options = append(options, strings.Fields(BriefOptions)...)
	}
	return options
}

// javaHome asks the java on PATH where it lives, since it may be a launcher.
func javaHome(ctx context.Context) (string, error) {
	if err := need("javac", "a JDK, version 17 or later"); err != nil {
		return "", err
	}
	settings, err := exec.CommandContext(ctx, "java", "-XshowSettings:properties", "-version").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("java -version: %w\n%s", err, settings)
	}
	match := regexp.MustCompile(`java\.home = (.+)`).FindSubmatch(settings)
	if match == nil {
		return "", fmt.Errorf("java did not name its home:\n%s", settings)
	}
	return string(match[1]), nil
}

// installJars returns a folder with the dependencies of a Maven project, and what any further goals put there.
func installJars(ctx context.Context, name string, pom []byte, goals ...string) (string, error) {
	dir, err := Cached(name, pom, func(dir string) error {
		if err := need("mvn", "Maven 3 (the package is called maven in apt, dnf and brew)"); err != nil {
			return err
		}
		project := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(project, pom, 0o644); err != nil {
			return err
		}
		return run(ctx, "mvn", append([]string{"--batch-mode", "--quiet", "--file", project, "-DoutputDirectory=jars",
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"}, goals...)...)
	})
	return filepath.Join(dir, "jars"), err
}

// compile returns a jar, since that is what a MapReduce job ships to its tasks.
func compile(ctx context.Context, sourceDir, classPath string) (string, error) {
	repository, err := root()
	if err != nil {
		return "", err
	}
	sources, err := filepath.Glob(filepath.Join(repository, sourceDir, "*.java"))
	if err != nil {
		return "", err
	}
	recipe := slices.Concat(pom, logSettings)
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		recipe = append(recipe, text...)
	}
	const jar = "programs.jar"
	dir, err := Cached("java", recipe, func(dir string) error {
		classes := filepath.Join(dir, "classes")
		options := []string{"--release", "17", "-encoding", "UTF-8", "-proc:none", "-Xlint:all,-path,-classfile", "-Werror", "-cp", classPath, "-d", classes}
		if err := run(ctx, "javac", append(options, sources...)...); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(classes, "log4j.properties"), logSettings, 0o644); err != nil {
			return err
		}
		return run(ctx, "jar", "--create", "--file", filepath.Join(dir, jar), "-C", classes, ".")
	})
	return filepath.Join(dir, jar), err
}

// loopbackHosts writes a hosts file in which this machine's name is a loopback
// address. Hadoop advertises that name whatever address it is bound to.
func loopbackHosts() (string, error) {
	name, err := os.Hostname()
	if err != nil {
		return "", err
	}
	hosts := fmt.Appendf(nil, "127.0.0.1 localhost %s\n", name)
	dir, err := Cached("hosts", hosts, func(dir string) error {
		return os.WriteFile(filepath.Join(dir, "hosts"), hosts, 0o644)
	})
	return filepath.Join(dir, "hosts"), err
}
