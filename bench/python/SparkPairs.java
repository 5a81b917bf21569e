import java.util.Collections;
import java.util.Iterator;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.SequenceFileOutputFormat;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.Tuple2;

/** Spark has SequenceFiles only as RDDs, whose records must not be sent through Python to be timed fairly. */
public final class SparkPairs {
  public static void write(Dataset<Row> pairs, String path) {
    pairs.queryExecution().toRdd().toJavaRDD().mapPartitionsToPair(rows -> new Iterator<Tuple2<LongWritable, Text>>() {
      private final Tuple2<LongWritable, Text> pair = new Tuple2<>(new LongWritable(), new Text());

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public Tuple2<LongWritable, Text> next() {
        InternalRow row = rows.next();
        pair._1().set(row.getLong(0));
        pair._2().set(row.getUTF8String(1).getBytes());
        return pair;
      }
    }).saveAsHadoopFile(path, LongWritable.class, Text.class, SequenceFileOutputFormat.class);
  }

  /** Returns the number of records, the sum of their keys, and the bytes of their values. */
  public static long[] read(JavaSparkContext spark, String path) {
    return spark.sequenceFile(path, LongWritable.class, Text.class).mapPartitions(pairs -> {
      long[] totals = new long[3];
      pairs.forEachRemaining(pair -> {
        totals[0]++;
        totals[1] += pair._1().get();
        totals[2] += pair._2().getLength();
      });
      return Collections.singleton(totals).iterator();
    }).reduce((a, b) -> new long[] {a[0] + b[0], a[1] + b[1], a[2] + b[2]});
  }
}
