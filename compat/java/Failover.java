import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Keeps one file open and others coming, with the stock clients, while its caller ends leaders.
 * It prints a line after each round, and starts the next for each line that it reads.
 */
public class Failover {
  public static void main(String[] args) throws Exception {
    Configuration conf = new YarnConfiguration();
    FileSystem fs = FileSystem.get(conf);
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(conf);
    yarn.start();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (FSDataOutputStream open = fs.create(new Path("/open"))) {
      for (String round; (round = commands.readLine()) != null; ) {
        open.writeBytes(round);
        open.hsync();
        try (FSDataOutputStream out = fs.create(new Path("/new"), false)) {
          out.writeBytes(round);
        }
        if (!fs.rename(new Path("/new"), new Path("/" + round))) {
          throw new AssertionError("the rename of round " + round + " failed");
        }
        yarn.createApplication();
        System.out.println(round);
      }
    }
    yarn.stop();
  }
}
