"""The Conan 2 recipe. It packages what `cmake --install` does, with the project's own CMake package files."""

import os
import re
from typing import Any, ClassVar

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load

COMPONENTS = ("onednn", "zip", "hdf5", "mpi")


class Dnavit(ConanFile):
    name = "dnavit"
    description = "Header-only deep learning for DNA, with the classifiers pcvr and setbert"
    license = "MIT"
    topics = ("bioinformatics", "deep-learning", "metagenomics", "header-only")
    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")
    generators = "CMakeDeps"
    exports_sources = ("CMakeLists.txt", "LICENSE", "cmake/*", "include/*", "examples/*")
    no_copy_source = True
    options: ClassVar[Any] = {name: [True, False] for name in ("programs", *(f"with_{one}" for one in COMPONENTS))}
    default_options: ClassVar = dict.fromkeys(options, False)
    options_description: ClassVar = {"with_onednn": "oneDNN must be on the system, since ConanCenter lacks it"}

    def set_version(self) -> None:
        project = load(self, os.path.join(self.recipe_folder, "CMakeLists.txt"))
        self.version = re.findall(r"project\(dnavit VERSION (\S+)", project)[0]

    def requirements(self) -> None:
        for package in ("eigen/[>=3.4 <6]", "fmt/[>=9]", "nlohmann_json/[>=3.11 <4]", "zlib/[>=1.2.11 <2]"):
            self.requires(package)
        if self.options.with_zip:
            self.requires("libzip/[>=1.7 <2]")
        if self.options.with_hdf5:
            self.requires("hdf5/[>=1.10 <2]")
        if self.options.with_mpi:
            self.requires("openmpi/[>=4]")
        if self.options.programs:
            self.requires("cli11/[>=2.1 <3]", visible=False)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        if not self.info.options.programs:
            self.info.settings.clear()

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        switches = {"PROGRAMS": self.options.programs, "NATIVE": False, "TESTS": False, "BENCHMARKS": False}
        switches |= {name.upper(): self.options.get_safe(f"with_{name}") for name in COMPONENTS}
        toolchain.cache_variables.update({f"DNAVIT_{name}": bool(value) for name, value in switches.items()})
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/dnavit"]
        self.cpp_info.libdirs = []
        self.cpp_info.bindirs = ["bin"] if self.options.programs else []
        if self.options.programs:
            self.runenv_info.prepend_path("PATH", os.path.join(self.package_folder, "bin"))
