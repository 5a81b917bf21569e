package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// Python runs the programs of one folder in a virtual environment.
type Python struct {
	interpreter string
	sourceDir   string
}

// InstallPython installs the requirements.txt of sourceDir, which is relative
// to the root of the repository, and any alone.txt there without its dependencies.
func InstallPython(ctx context.Context, sourceDir string) (*Python, error) {
	repository, err := root()
	if err != nil {
		return nil, err
	}
	sourceDir = filepath.Join(repository, sourceDir)
	requirements := filepath.Join(sourceDir, "requirements.txt")
	recipe, err := os.ReadFile(requirements)
	if err != nil {
		return nil, err
	}
	alone := filepath.Join(sourceDir, "alone.txt")
	more, _ := os.ReadFile(alone) // few folders have one
	const interpreter = "bin/python"
	dir, err := Cached("python", append(recipe, more...), func(dir string) error {
		if err := need("python3", "Python, version 3.11 or later"); err != nil {
			return err
		}
		if err := run(ctx, "python3", "-m", "venv", dir); err != nil {
			return err
		}
		install := func(args ...string) error {
			return run(ctx, filepath.Join(dir, interpreter), append([]string{"-m", "pip", "install", "--quiet"}, args...)...)
		}
		if err := install("--requirement", requirements); err != nil || more == nil {
			return err
		}
		return install("--no-deps", "--requirement", alone)
	})
	if err != nil {
		return nil, err
	}
	return &Python{interpreter: filepath.Join(dir, interpreter), sourceDir: sourceDir}, nil
}

// Command runs the interpreter in the programs' folder.
func (p *Python) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.interpreter, args...)
	command.Dir = p.sourceDir
	command.Env = append(os.Environ(), "PYSPARK_PYTHON="+p.interpreter, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")
	if BriefJVMs {
		command.Env = append(command.Env, "JAVA_TOOL_OPTIONS="+BriefOptions)
	}
	return command
}

// Bin is the folder of the environment's commands, such as spark-submit.
func (p *Python) Bin() string { return filepath.Dir(p.interpreter) }
