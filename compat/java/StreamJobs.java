import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** StreamJobs ARGS ; ARGS ; ...: runs Hadoop Streaming jobs on the local job runner, in one JVM. */
public final class StreamJobs {
  public static void main(String[] args) throws Exception {
    List<String> job = new ArrayList<>();
    for (String arg : args) {
      if (!arg.equals(";")) {
        job.add(arg);
        continue;
      }
      Configuration conf = new Configuration();
      conf.set("hadoop.tmp.dir", System.getProperty("user.dir") + "/.hadoop");
      conf.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
      conf.setInt("mapreduce.client.progressmonitor.pollinterval", 10);
      conf.setInt("mapreduce.task.io.sort.mb", 4);
      // Its jar is on the class path only when this runs.
      Object tool = Class.forName("org.apache.hadoop.streaming.StreamJob").getConstructor().newInstance();
      if (ToolRunner.run(conf, (Tool) tool, job.toArray(new String[0])) != 0) {
        throw new IllegalStateException("failed: " + job);
      }
      job.clear();
    }
  }
}
