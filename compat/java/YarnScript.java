import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.ClusterCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Runs Apache's "yarn" commands in one JVM. Each line of stdin is the arguments, separated by tabs.
 * Each is answered with a line of the exit code and, in base64, the output.
 */
public final class YarnScript {
  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      ByteArrayOutputStream output = new ByteArrayOutputStream();
      System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
      int code = 255;
      try {
        code = run(line.split("\t")) & 0xff;
      } catch (Exception e) {
        e.printStackTrace();
      }
      replies.println(code + " " + Base64.getEncoder().encodeToString(output.toByteArray()));
    }
    System.exit(0);
  }

  private static int run(String[] words) throws Exception {
    String[] rest = Arrays.copyOfRange(words, 1, words.length);
    return switch (words[0]) {
      case "rmadmin" -> ToolRunner.run(new YarnConfiguration(), new RMAdminCLI(), rest);
      case "node" -> run(new NodeCLI(), rest);
      case "queue" -> run(new QueueCLI(), rest);
      case "cluster" -> run(new ClusterCLI(), rest);
      default -> run(new ApplicationCLI(), words);
    };
  }

  private static int run(YarnCLI command, String[] args) throws Exception {
    command.setSysOutPrintStream(System.out);
    command.setSysErrPrintStream(System.err);
    try {
      return ToolRunner.run(command, args);
    } finally {
      command.stop();
    }
  }

  private YarnScript() {}
}
