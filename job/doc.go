// Package job runs Go programs over large files, in one process or on a YARN
// cluster, with the same code and the same answer.
//
// One rule shapes it: plan functions build datasets, and the driver runs actions
// on them.
//
//	var errorLines = job.Define(func(in string) job.Dataset[string] {
//		return job.ReadLines(in).Filter(func(line string) bool { return strings.Contains(line, "ERROR") })
//	})
//
//	func main() {
//		job.Main(func(ctx context.Context, args []string) error {
//			return errorLines(args[0]).Save(ctx, args[1])
//		})
//	}
//
// On a cluster the program is started again in containers, as executors, and they
// call the plan functions again to get their closures. So:
//
//   - Call [Define] from package-level variables, and operators only inside it.
//   - Pass a plan function everything that it needs, datasets included. Flags reach
//     executors, but the environment and variables that the driver sets do not;
//     "howdah run" looks for these mistakes.
//   - Tasks share a plan function's arguments and must not change them. Variables
//     declared inside it belong to one task.
//   - A function may be called more than once for a record. Only one call's output
//     and counters are kept.
//
// Package jobtest tests a job for these mistakes, with no cluster.
//
// Strings in records are views into large blocks of input. They stay valid, but
// code that keeps a few for long should use [strings.Clone].
package job
