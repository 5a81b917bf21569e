import java.net.URI;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the suites against a URI. For each test it prints SUCCESSFUL, FAILED or ABORTED (skipped by itself), its name and any reason. */
public final class RunSuites implements TestExecutionListener {
  public static void main(String[] args) {
    Logger.getRootLogger().setLevel(Level.ERROR);
    Contract.uri = URI.create(args[0]);
    LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
    for (Class<?> suite : Suites.class.getDeclaredClasses()) {
      request.selectors(DiscoverySelectors.selectClass(suite));
    }
    LauncherFactory.create().execute(request.build(), new RunSuites());
    System.exit(0); // the suites leave thread pools behind
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    if (!test.isTest() && result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
      return;
    }
    String name = test.getSource().orElse(null) instanceof MethodSource method
        ? method.getJavaClass().getSimpleName() + "." + method.getMethodName()
        : test.getDisplayName();
    System.out.println(result.getStatus() + " " + name + " " + result.getThrowable().map(String::valueOf).orElse("").replace('\n', ' '));
  }
}
