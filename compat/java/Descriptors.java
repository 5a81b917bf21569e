import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Descriptors JAR_DIR: prints a FileDescriptorSet of every protocol in Hadoop's jars. */
public final class Descriptors {
  // ProtobufRpcEngineProtos is left over from a protobuf runtime that Hadoop no longer ships.
  private static final Pattern GENERATED =
      Pattern.compile("(org/apache/hadoop/(?!thirdparty).*/proto(?:buf)?/(?!ProtobufRpcEngineProtos)\\w+)\\.class");

  private final Set<String> seen = new HashSet<>();
  private final FileDescriptorSet.Builder files = FileDescriptorSet.newBuilder();

  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    Descriptors descriptors = new Descriptors();
    try (DirectoryStream<Path> jars = Files.newDirectoryStream(Path.of(args[0]), "hadoop-*.jar")) {
      for (Path jar : jars) {
        descriptors.addJar(jar);
      }
    }
    descriptors.files.build().writeTo(System.out);
    System.out.flush();
  }

  private void addJar(Path path) throws IOException, ReflectiveOperationException {
    try (JarFile jar = new JarFile(path.toFile())) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        Matcher generated = GENERATED.matcher(entry.getName());
        if (generated.matches()) {
          addClass(Class.forName(generated.group(1).replace('/', '.')));
        }
      }
    }
  }

  private void addClass(Class<?> type) throws ReflectiveOperationException {
    for (Method method : type.getDeclaredMethods()) {
      if (method.getName().equals("getDescriptor") && method.getReturnType() == FileDescriptor.class) {
        addFile((FileDescriptor) method.invoke(null));
      }
    }
  }

  private void addFile(FileDescriptor file) {
    if (seen.add(file.getName())) {
      file.getDependencies().forEach(this::addFile);
      files.addFile(file.toProto());
    }
  }
}
