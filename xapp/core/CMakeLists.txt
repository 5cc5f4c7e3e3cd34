find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_core NOMINSIZE ${sources})
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
# With fused multiply-adds, results would differ from one processor to another.
target_compile_options(_core PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
install(TARGETS _core DESTINATION honor)
