"""A failure is named by its test or its compiler's error, not by what the build tool says of every failure."""

import pytest

from graphmem.effects.extract import effects_of
from graphmem.effects.output import Output
from graphmem.effects.rules import load_rules
from graphmem.model.effect import Location

MAVEN = """\
[INFO] shop ............................... FAILURE [  1.2 s]
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal {}
[ERROR] -> [Help 1]
[ERROR]
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] Re-run Maven using the -X switch to enable full debug logging.
[ERROR] For more information about the errors and possible solutions, please read the following articles:
[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/MojoFailureException
"""
SUREFIRE = MAVEN.format("maven-surefire-plugin:3.2.5:test (default-test) on project shop: There are test failures.")
GRADLE = """\
FAILURE: Build failed with an exception.
* What went wrong:
Execution failed for task ':{}'.
> {}
* Try:
> Run with --stacktrace option to get the stack trace.
BUILD FAILED in 2s
3 actionable tasks: 1 executed, 2 up-to-date
"""
NPM_LOG = "npm error A complete log of this run can be found in: /home/a/.npm/_logs/debug-0.log"
# What comes before the line that names the failure, that line, and what follows it.
FAILURES = {
    "Maven's compiler": (
        "[ERROR] COMPILATION ERROR : ",
        "[ERROR] /app/Cart.java:[7,16] cannot find symbol",
        MAVEN.format("maven-compiler-plugin:3.13.0:compile (default-compile) on project shop: Compilation failure"),
    ),
    "Maven's test": (
        "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.2 s <<< FAILURE! -- in CartTest",
        "[ERROR] shop.CartTest.adds -- Time elapsed: 0.151 s <<< FAILURE!",
        SUREFIRE,
    ),
    "the end of Maven's tests": (
        "[ERROR] Failures: ",
        "[ERROR]   CartTest.adds:9 expected: <4> but was: <3>",
        SUREFIRE,
    ),
    "Maven's dependency": (
        "[INFO] BUILD FAILURE",
        "[ERROR] Failed to execute goal on project shop: Could not resolve dependencies for project a:shop:jar:1",
        "[ERROR] -> [Help 1]",
    ),
    "Gradle's test": (
        "> Task :test FAILED",
        "CartTest > adds() FAILED",
        "2 tests completed, 1 failed\n" + GRADLE.format("test", "There were failing tests."),
    ),
    "Gradle's javac": (
        "> Task :compileJava FAILED",
        "/app/Cart.java:7: error: cannot find symbol",
        "1 error\n" + GRADLE.format("compileJava", "Compilation failed; see the compiler error output for details."),
    ),
    "Gradle's Kotlin": (
        "> Task :compileKotlin FAILED",
        "e: file:///app/Cart.kt:7:5 Unresolved reference 'rate'.",
        GRADLE.format("app:compileKotlin", "Compilation error. See log for more details"),
    ),
    "Gradle's dependency": (
        "FAILURE: Build failed with an exception.\nExecution failed for task ':compileJava'.",
        "> Could not find a:gone:1.0.",
        "BUILD FAILED in 1s",
    ),
    "dotnet's compiler": (
        "  Determining projects to restore...",
        "/app/Cart.cs(7,16): error CS0103: The name 'rate' does not exist in the current context [/app/Shop.csproj]",
        "Build FAILED.\n    0 Warning(s)\n    1 Error(s)",
    ),
    "dotnet's restore": ("", "/app/Shop.csproj : error NU1101: Unable to find package Gone.", "Build FAILED."),
    "dotnet's test": (
        "Starting test execution, please wait...",
        "  Failed Shop.CartTests.Adds [< 1 ms]",
        "  Error Message:\nFailed!  - Failed:     1, Passed:     4, Skipped:     0, Total:     5, Duration: 9 ms",
    ),
    "cargo's compiler": (
        "   Compiling shop v0.1.0",
        "error[E0425]: cannot find value `rate` in this scope",
        "For more information about this error, try `rustc --explain E0425`.\nerror: could not compile `shop` (lib)",
    ),
    "cargo's build script": (
        "error: failed to run custom build command for `shop v0.1.0 (/app)`",
        "  thread 'main' panicked at build.rs:1:11:",
        "",
    ),
    "go's compiler": ("# shop [shop.test]", "./cart.go:2:26: undefined: rate", "FAIL\tshop [build failed]\nFAIL"),
    "go's test": ("", "--- FAIL: TestAdds (0.00s)", "FAIL\nFAIL\tshop\t0.004s\nok  \tshop/tax\t0.01s"),
    "npm's script": ("", 'npm error Missing script: "ship"', f"npm error\nnpm error   npm run\n{NPM_LOG}"),
    "npm's manifest": ("npm error code ENOENT", "npm error enoent Could not read package.json", NPM_LOG),
    "npm's version": ("npm ERR! code ETARGET", "npm ERR! notarget No matching version found for a@9.", NPM_LOG),
    "make's compiler": ("gcc a.c", "a.c:1:19: error: 'rate' undeclared", "make: *** [Makefile:2: app] Error 1"),
    "make's syntax": ("", "Makefile:2: *** missing separator.  Stop.", ""),
    "make's silent recipe": ("", "make: *** [Makefile:8: app] Error 1", ""),
    "ninja's compiler": (
        "FAILED: CMakeFiles/a.dir/a.c.o ",
        "/app/a.c:1:19: error: 'rate' undeclared",
        "ninja: build stopped: subcommand failed.",
    ),
    "CMake": ("", "CMake Error at CMakeLists.txt:4 (add_executable):", "CMake Generate step failed."),
}


def problems(*lines):
    step = {"tool": "bash", "args": {"command": "build | tail -99"}, "observation": "\n".join(lines), "exit_code": 0}
    return [problem.text for problem in effects_of(step, load_rules()).problems]


@pytest.mark.parametrize(("before", "named", "after"), FAILURES.values(), ids=FAILURES)
def test_only_the_failure_itself_is_a_problem(before, named, after):
    assert problems(before, named, after) == [named.strip()]


def test_a_go_test_keeps_its_message():
    lines = ["--- FAIL: TestAdds (0.00s)", "    cart_test.go:3: Total() = 3, want 4"]
    assert problems(*lines, "FAIL") == [line.strip() for line in lines]


def test_a_dotnet_frame_is_a_place():
    output = Output.of("   at Shop.CartTests.Adds() in /app/CartTests.cs:line 29", load_rules().outcomes)
    assert output.locations() == [Location("/app/CartTests.cs", 29)]
