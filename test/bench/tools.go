//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sluice/test/harness"
)

// A bench is one run of the program.
type bench struct {
	options
	dir          string             // temporary; holds every file of the run
	binaries     map[program]string // of Sluice, today's and the released one
	nginxModules string
	ports        map[int]bool // already handed out
	profiles     []string
	report       report
}

// A tool is a program that must be on PATH.
type tool struct{ name, versionFlag, install string }

var (
	commonTools = []tool{
		{"taskset", "--version", "apt install util-linux"},
		{"wrk", "--version", "apt install wrk"},
		{"nginx", "-v", "apt install nginx libnginx-mod-http-lua lua-nginx-redis, and put /usr/sbin on PATH"},
		{"redis-server", "--version", "apt install redis-server"},
	}
	traefikTool = tool{"traefik", "version", "get 3.7 from conda-forge or https://github.com/traefik/traefik/releases, or pass -only 'sluice|nginx'"}
	haproxyTool = tool{"haproxy", "-v", "apt install haproxy"}
	h2loadTool  = tool{"h2load", "--version", "apt install nghttp2-client"}
)

// prepare finds the tools that the rows need, builds Sluice and opens the report.
func (b *bench) prepare(ctx context.Context, picked []row) error {
	cores := runtime.NumCPU()
	if cores < 2 {
		return errors.New("two cores are needed")
	}
	tools, needsSluice := needs(picked)
	versions, err := findTools(ctx, tools)
	if err != nil {
		return err
	}
	if needsSluice {
		version, err := b.buildSluice(ctx)
		if err != nil {
			return err
		}
		versions = slices.Insert(versions, 0, version)
	}
	if slices.ContainsFunc(picked, func(r row) bool { return r.enters(released) }) {
		dir, err := harness.BuildRelease()
		if err != nil {
			return fmt.Errorf("build the released version, which takes a clone with its history: %w", err)
		}
		b.binaries[released], versions = filepath.Join(dir, "sluice"), append(versions, "released "+harness.ReleasedCommit)
	}
	nginxBuild, err := output(ctx, "nginx", "-V")
	if err != nil {
		return err
	}
	b.nginxModules = firstGroup(`--modules-path=(\S+)`, nginxBuild)

	// nginx's workers drop root and must still reach their files.
	if err := errors.Join(os.Chmod(b.dir, 0o755), raiseFileLimit()); err != nil {
		return err
	}
	return b.describe(cores, versions)
}

// moveTo runs this process, and those that it starts without taskset, on the cores.
func moveTo(ctx context.Context, cores string) error {
	_, err := output(ctx, "taskset", "--all-tasks", "--cpu-list", "--pid", cores, strconv.Itoa(os.Getpid()))
	return err
}

func needs(picked []row) (tools []tool, needsSluice bool) {
	tools = slices.Clone(commonTools)
	for _, r := range picked {
		needsSluice = needsSluice || r.measure != nil
		for _, t := range r.tools {
			if !slices.Contains(tools, t) {
				tools = append(tools, t)
			}
		}
		for _, e := range r.entrants {
			needsSluice = needsSluice || e.program == sluice
			if e.program == traefik && !slices.Contains(tools, traefikTool) {
				tools = append(tools, traefikTool)
			}
			if e.load.Streams > 0 && !slices.Contains(tools, h2loadTool) {
				tools = append(tools, h2loadTool)
			}
		}
	}
	return tools, needsSluice
}

// findTools returns each tool's name and version, or says how to install all that are missing.
func findTools(ctx context.Context, tools []tool) (versions []string, err error) {
	for _, t := range tools {
		if _, missing := exec.LookPath(t.name); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s is not on PATH: %s", t.name, t.install))
			continue
		}
		text, _ := output(ctx, t.name, t.versionFlag) // wrk prints its version and exits 1
		versions = append(versions, t.name+" "+firstGroup(`(\d+\.\d+(\.\d+)?)`, text))
	}
	return versions, err
}

func (b *bench) buildSluice(ctx context.Context) (version string, err error) {
	if b.sluice == "" {
		log.Print("building sluice")
		b.sluice = filepath.Join(b.dir, "sluice")
		if _, err := output(ctx, "go", "build", "-o", b.sluice, "sluice"); err != nil {
			return "", err
		}
	}
	if b.sluice, err = filepath.Abs(b.sluice); err != nil {
		return "", err
	}
	b.binaries[sluice] = b.sluice
	return output(ctx, b.sluice, "version")
}

// raiseFileLimit lets the children open as many files as this process may.
func raiseFileLimit() error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	files.Cur = files.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files)
}

func (b *bench) describe(cores int, versions []string) error {
	cpu, cpuErr := os.ReadFile("/proc/cpuinfo")
	kernel, kernelErr := os.ReadFile("/proc/sys/kernel/osrelease")
	memory, memoryErr := procBytes("/proc/meminfo", "MemTotal")
	if err := errors.Join(cpuErr, kernelErr, memoryErr); err != nil {
		return err
	}
	fmt.Printf("# Benchmark of %s\n\n", time.Now().Format(time.DateOnly))
	fmt.Printf("- Machine: %s (%s), 2 of %d cores, %.0f GiB, Linux %s\n",
		firstGroup(`model name\s*: (.*)`, string(cpu)), runtime.GOARCH, cores, memory/(1<<30), strings.TrimSpace(string(kernel)))
	fmt.Printf("- Versions: %s\n", strings.Join(versions, ", "))
	fmt.Printf("- Rounds: %d of %v, after a warm-up\n", b.rounds, b.round)
	if b.rounds < 3 || b.scale < 1 || b.profile != "" {
		fmt.Println("- **A trial, not a result:** a result has three rounds or more, full counts and no profiler")
	}
	return nil
}

// output runs a command to its end and returns what it printed.
func output(ctx context.Context, name string, args ...string) (string, error) {
	printed, err := command(ctx, name, args...).CombinedOutput()
	text := strings.TrimSpace(string(printed))
	if err != nil {
		return text, fmt.Errorf("%s: %w\n%s", name, err, text)
	}
	return text, nil
}

// firstGroup returns the pattern's first group, or "" if it is not in the text.
func firstGroup(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// number returns the pattern's first group as a number.
func number(pattern, text string) (float64, error) {
	n, err := strconv.ParseFloat(firstGroup(pattern, text), 64)
	if err != nil {
		return 0, fmt.Errorf("found no number for %#q", pattern)
	}
	return n, nil
}
