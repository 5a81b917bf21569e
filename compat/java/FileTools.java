import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** FileTools TOOL ARGS ; TOOL ARGS ; ...: runs Apache's tools in one JVM, jobs on the local runner, and prints their exit codes. */
public final class FileTools {
  private static final Map<String, String> CLASSES = Map.of(
      "fs", "org.apache.hadoop.fs.FsShell",
      "ec", "org.apache.hadoop.hdfs.tools.ECAdmin",
      "crypto", "org.apache.hadoop.hdfs.tools.CryptoAdmin",
      "key", "org.apache.hadoop.crypto.key.KeyShell",
      "distcp", "org.apache.hadoop.tools.DistCp",
      "archive", "org.apache.hadoop.tools.HadoopArchives");

  public static void main(String[] args) throws Exception {
    List<String> line = new ArrayList<>();
    for (String arg : args) {
      if (!arg.equals(";")) {
        line.add(arg);
        continue;
      }
      Configuration conf = new Configuration();
      conf.set("mapreduce.framework.name", "local");
      conf.set("mapreduce.application.framework.path", ""); // the local runner needs no jars from the cluster
      conf.set("hadoop.tmp.dir", System.getProperty("user.dir") + "/.hadoop");
      conf.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
      conf.setInt("mapreduce.client.progressmonitor.pollinterval", 10);
      conf.setInt("mapreduce.client.completion.pollinterval", 10);
      conf.setInt("mapreduce.task.io.sort.mb", 4);
      int code = ToolRunner.run(conf, tool(line.remove(0), conf), line.toArray(new String[0]));
      System.out.println("exit code " + (code & 255));
      line.clear();
    }
    System.exit(0);
  }

  // The jars of the last two are on the class path only when this runs.
  private static Tool tool(String name, Configuration conf) throws Exception {
    Class<?> type = Class.forName(CLASSES.get(name));
    if (List.of("ec", "crypto", "archive").contains(name)) {
      return (Tool) type.getConstructor(Configuration.class).newInstance(conf);
    }
    var constructor = type.getDeclaredConstructor();
    constructor.setAccessible(true);
    return (Tool) constructor.newInstance();
  }
}
