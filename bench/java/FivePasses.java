import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** FivePasses IN OUT: counts the orders of at least five amounts, in a map-only job each. */
public final class FivePasses {
  /** Counts the lines of order_id,item,amount that reach an amount. */
  public static final class Count extends Mapper<LongWritable, Text, Text, Text> {
    private long least;
    private long orders;

    @Override
    protected void setup(Context context) {
      least = context.getConfiguration().getLong("least", 0);
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) {
      if (offset.get() > 0 && Long.parseLong(line.toString().split(",")[2]) >= least) {
        orders++;
      }
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      context.write(new Text(Long.toString(orders)), null);
    }
  }

  public static void main(String[] args) throws Exception {
    FileSystem files = FileSystem.get(new Configuration());
    try (PrintWriter out = new PrintWriter(files.create(new Path(args[1], "part-0")))) {
      for (long least : new long[] {0, 18, 20, 25, 30}) {
        Job job = Job.getInstance();
        job.setJarByClass(FivePasses.class);
        job.getConfiguration().setLong("least", least);
        job.setMapperClass(Count.class);
        job.setNumReduceTasks(0);
        Path counts = new Path(args[1], "_" + least);
        FileOutputFormat.setOutputPath(job, counts);
        FileInputFormat.addInputPath(job, new Path(args[0]));
        Jobs.run(job);
        long orders = 0;
        for (FileStatus part : files.globStatus(new Path(counts, "part-*"))) {
          try (InputStream in = files.open(part.getPath())) {
            orders += Long.parseLong(new String(in.readAllBytes()).trim());
          }
        }
        out.print(least + "\t" + orders + "\n");
      }
    }
  }
}
