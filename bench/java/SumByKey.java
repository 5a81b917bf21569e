import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/** SumByKey IN OUT: adds up the values of each key. */
public final class SumByKey {
  /** Reads a line of key,value. */
  public static final class Parse extends Mapper<LongWritable, Text, Text, LongWritable> {
    private final Text key = new Text();
    private final LongWritable value = new LongWritable();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      if (offset.get() > 0) {
        String[] columns = line.toString().split(",");
        key.set(columns[0]);
        value.set(Long.parseLong(columns[1]));
        context.write(key, value);
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Job job = Jobs.writing(SumByKey.class, args[1]);
    job.setMapperClass(Parse.class);
    Jobs.summing(job);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    Jobs.run(job);
  }
}
