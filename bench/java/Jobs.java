import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/** What the jobs that write much have in common. */
final class Jobs {
  private Jobs() {}

  /** Returns a job with a reducer for each core, whose output has one replica. */
  static Job writing(Class<?> program, String out) throws IOException {
    Job job = Job.getInstance();
    job.setJarByClass(program);
    job.setNumReduceTasks(Runtime.getRuntime().availableProcessors());
    job.getConfiguration().setInt("dfs.replication", 1);
    FileOutputFormat.setOutputPath(job, new Path(out));
    return job;
  }

  /** Runs a job, and exits if it fails. Verbose waiting polls every second; silent waiting, every five. */
  static void run(Job job) throws Exception {
    if (!job.waitForCompletion(true)) {
      System.exit(1);
    }
  }

  /** Has a job add up the numbers that its mapper emits for each text. */
  static void summing(Job job) {
    job.setCombinerClass(LongSumReducer.class);
    job.setReducerClass(LongSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
  }
}
