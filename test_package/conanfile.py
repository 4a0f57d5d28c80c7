"""`conan create` builds and runs the project of tests/package on the new package."""

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class Consumer(ConanFile):
    settings = ("os", "arch", "compiler", "build_type")
    generators = ("CMakeDeps", "CMakeToolchain")

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def layout(self) -> None:
        cmake_layout(self, src_folder="../tests/package")

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def test(self) -> None:
        if not can_run(self):
            return
        CMake(self).ctest(cli_args=["--output-on-failure", "--no-tests=error"])
        if self.dependencies["dnavit"].options.programs:
            self.run("pcvr info", env="conanrun")
