import java.io.ByteArrayInputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs many FsShell commands in one JVM. Each line of DIR/script holds a user, the text of stdin
 * and the arguments, separated by tabs. Line N leaves DIR/N.out, DIR/N.err and DIR/N.code.
 */
public final class ShellScript {
  public static void main(String[] args) throws Exception {
    Path dir = Path.of(args[0]);
    List<String> lines = Files.readAllLines(dir.resolve("script"));
    UserGroupInformation.setConfiguration(new Configuration()); // binds the log to the real stderr
    PrintStream console = System.err;
    for (int n = 0; n < lines.size(); n++) {
      String[] fields = lines.get(n).split("\t", -1);
      try (PrintStream out = capture(dir, n + ".out");
          PrintStream err = capture(dir, n + ".err")) {
        System.setIn(new ByteArrayInputStream(fields[1].getBytes(StandardCharsets.UTF_8)));
        System.setOut(out);
        System.setErr(err);
        int code = run(fields[0], Arrays.copyOfRange(fields, 2, fields.length));
        Files.writeString(dir.resolve(n + ".code"), Integer.toString(code & 0xff));
      } finally {
        System.setErr(console);
      }
    }
  }

  private static PrintStream capture(Path dir, String name) throws Exception {
    return new PrintStream(dir.resolve(name).toFile(), StandardCharsets.UTF_8);
  }

  private static int run(String user, String[] args) throws Exception {
    PrivilegedExceptionAction<Integer> command =
        () -> ToolRunner.run(new Configuration(), new FsShell(), args);
    try {
      return UserGroupInformation.createRemoteUser(user).doAs(command);
    } finally {
      FileSystem.closeAll();
    }
  }

  private ShellScript() {}
}
