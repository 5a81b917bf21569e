import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.exec.ColumnInfo;
import org.apache.hadoop.hive.ql.exec.ExprNodeEvaluator;
import org.apache.hadoop.hive.ql.exec.ExprNodeEvaluatorFactory;
import org.apache.hadoop.hive.ql.parse.ASTNode;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.hadoop.hive.ql.parse.RowResolver;
import org.apache.hadoop.hive.ql.parse.TypeCheckCtx;
import org.apache.hadoop.hive.ql.parse.TypeCheckProcFactory;
import org.apache.hadoop.hive.ql.plan.ExprNodeDesc;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.typeinfo.*;

/** Evaluates expressions with Hive's own parser, type checker and functions. It speaks as spark_answers.py does. */
public class HiveAnswers {
  private static final DateTimeFormatter MICROSECONDS = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS");

  private final RowResolver names = new RowResolver();
  private final List<List<Object>> rows = new ArrayList<>();
  private final ObjectInspector rowInspector;

  public static void main(String[] args) throws Exception {
    PrintStream out = System.out;
    System.setOut(System.err); // where Hive logs
    HiveConf conf = new HiveConf();
    conf.setBoolVar(HiveConf.ConfVars.HIVE_STRICT_CHECKS_TYPE_SAFETY, false);
    SessionState.setCurrentSessionState(new SessionState(conf));
    ObjectMapper json = new ObjectMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      JsonNode request = json.readTree(line);
      HiveAnswers table = new HiveAnswers(request.get("columns"));
      List<Object> answers = new ArrayList<>();
      for (JsonNode expression : request.get("expressions")) {
        answers.add(table.answer(expression.asText()));
      }
      out.write(json.writeValueAsBytes(answers));
      out.println();
    }
  }

  private HiveAnswers(JsonNode columns) throws Exception {
    List<String> fields = new ArrayList<>();
    List<ObjectInspector> inspectors = new ArrayList<>();
    for (JsonNode column : columns) {
      String name = column.get("name").asText();
      TypeInfo type = null;
      for (int i = 0; i < column.get("values").size(); i++) {
        if (i == rows.size()) {
          rows.add(new ArrayList<>());
        }
        ExprNodeDesc constant = check(column.get("values").get(i).asText());
        type = constant.getTypeInfo();
        ExprNodeEvaluator<?> evaluator = ExprNodeEvaluatorFactory.get(constant);
        ObjectInspector result = evaluator.initialize(null);
        rows.get(i).add(ObjectInspectorUtils.copyToStandardObject(
            evaluator.evaluate(null), result, ObjectInspectorUtils.ObjectInspectorCopyOption.WRITABLE));
      }
      names.put("edge", name, new ColumnInfo(name, type, "edge", false));
      fields.add(name);
      inspectors.add(TypeInfoUtils.getStandardWritableObjectInspectorFromTypeInfo(type));
    }
    rowInspector = ObjectInspectorFactory.getStandardStructObjectInspector(fields, inspectors);
  }

  private ExprNodeDesc check(String expression) throws Exception {
    ASTNode query = new ParseDriver().parse("SELECT " + expression + " AS x");
    // TOK_QUERY > TOK_INSERT > TOK_SELECT > TOK_SELEXPR > the expression
    ASTNode tree = (ASTNode) query.getChild(0).getChild(0).getChild(1).getChild(0).getChild(0);
    TypeCheckCtx context = new TypeCheckCtx(names);
    ExprNodeDesc checked = TypeCheckProcFactory.genExprNode(tree, context).get(tree);
    if (checked == null) {
      throw new IllegalArgumentException(context.getError());
    }
    return checked;
  }

  private Map<String, Object> answer(String expression) {
    try {
      ExprNodeDesc checked = check(expression);
      ExprNodeEvaluator<?> evaluator = ExprNodeEvaluatorFactory.get(checked);
      ObjectInspector result = evaluator.initialize(rowInspector);
      List<Object> values = new ArrayList<>();
      for (List<Object> row : rows) {
        Object copy = ObjectInspectorUtils.copyToStandardObject(row, rowInspector); // since sort_array sorts in place
        values.add(plain(evaluator.evaluate(copy), result));
      }
      return Map.of("type", checked.getTypeString(), "values", values);
    } catch (Exception | LinkageError e) {
      return Map.of("error", e.toString());
    }
  }

  private static Object plain(Object value, ObjectInspector inspector) {
    List<Object> parts = new ArrayList<>();
    if (value == null) {
      return null;
    } else if (inspector instanceof ListObjectInspector list) {
      list.getList(value).forEach(element -> parts.add(plain(element, list.getListElementObjectInspector())));
    } else if (inspector instanceof MapObjectInspector map) {
      map.getMap(value).forEach((key, element) -> parts.add(java.util.Arrays.asList(
          plain(key, map.getMapKeyObjectInspector()), plain(element, map.getMapValueObjectInspector()))));
    } else if (inspector instanceof StructObjectInspector struct) {
      for (StructField field : struct.getAllStructFieldRefs()) {
        parts.add(plain(struct.getStructFieldData(value, field), field.getFieldObjectInspector()));
      }
    } else {
      return scalar(value, (PrimitiveObjectInspector) inspector);
    }
    return parts;
  }

  private static Object scalar(Object value, PrimitiveObjectInspector inspector) {
    Object object = inspector.getPrimitiveJavaObject(value);
    if (object instanceof HiveDecimal decimal) {
      return decimal.bigDecimalValue().setScale(inspector.scale()).toPlainString();
    } else if (object instanceof Float || object instanceof Double) {
      double number = ((Number) object).doubleValue();
      return Double.isFinite(number) ? (Object) number : String.valueOf(number);
    } else if (object instanceof Timestamp timestamp) {
      return timestamp.toLocalDateTime().format(MICROSECONDS);
    } else if (object instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    return object == null ? null : object.toString();
  }
}
