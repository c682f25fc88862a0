#!/usr/bin/env bash
# An application developer, a plugin author and a packager, working from installed files outside the checkout.
#   tests/tools/install.sh BUILD_FOLDER
build_folder=$(realpath "$1")
# shellcheck source=tools/scripts/common.sh
source "$(dirname "$0")/../../tools/scripts/common.sh"
source_folder=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

heading "Installing, and moving the tree"
cmake --install "$build_folder" --prefix "$work/first" --strip >/dev/null
mv first "moved here"
prefix="$work/moved here"
library=$(find "$prefix" -name libkern.so)
libdir=$(dirname "$library")
cp -r "$prefix/share/doc/kern/docs/examples" .
expect "vector +loaded +$prefix/" "$prefix/bin/kern" info
expect '^\.TH KERN 1' cat "$prefix/share/man/man1/kern.1"
expect 'SONAME.*libkern\.so\.1\]' readelf -d "$library"
expect ' kern_version@@KERN_1\.0$' nm -D --defined-only "$library"
! nm -D --defined-only "$library" "$libdir"/kern/*.so | grep -E '^[0-9a-f]+ ' | grep -vE ' (kern_|KERN_1)' || fail "more than kern_* is exported"
! readelf -d "$library" "$prefix/bin/kern" "$libdir"/kern/*.so | grep -iE 'xnnpack|dnnl' || fail "something installed needs a peer"
(($(stat -Lc %s "$library") < 1000000)) || fail "the stripped core is over 1 MB"
(($(cat "$libdir"/kern/*.so | wc -c) < 5000000)) || fail "the plugins are over 5 MB"

while IFS=: read -r page link; do
  [[ -e $(dirname "$page")/$link ]] || fail "$page links to $link, which is not installed"
done < <(grep -rHoP --include='*.md' '\]\(\K[^)#:]+(?=[#)])' "$prefix/share/doc/kern")

heading "The examples, with find_package and pkg-config"
cmake -S examples -B examples/build -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Werror" \
  "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror" >/dev/null
ninja -C examples/build --quiet
expect '^2.5$' examples/build/rmax
expect '^0 500 2000 1500 / 0 1500 5000 3000$' examples/build/window
expect '^0 126 128 130 255$' examples/build/requantize
expect '^4 4 6 6$' examples/build/dwconv
expect '^12 6 / 16 8$' examples/build/conv
expect '^60 bytes in' examples/build/model "$source_folder/tests/core/model/fixtures/every-layer-s8/model.tflite"
expect '^13 26$' examples/build/pointwise
python3 -c 'import array, math, sys; array.array("h", (round(900 * math.sin(math.pi * i / 8)) for i in range(1600))).tofile(sys.stdout.buffer)' >tone.raw
expect '^0 0 (899|900) 0$' examples/build/stream <tone.raw
expect '^56x56, centre 9$' examples/build/layer
eval "flags=($(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs kern))"
# shellcheck disable=SC2154 # set by the eval, which undoes pkg-config's quoting of the space
gcc examples/dwconv.c "${flags[@]}" -o with-pkg-config
expect '^4 4 6 6$' env "LD_LIBRARY_PATH=$libdir" ./with-pkg-config

heading "The stand-ins for other runtimes"
! find "$libdir" -maxdepth 1 -name 'libonnxruntime*' -o -maxdepth 1 -name 'libtensorflowlite*' | grep . || fail "a stand-in shadows a runtime"
! nm -D --defined-only "$libdir"/kern/runtimes/*.so | grep -E ' [TDBR] ' | grep -vE ' (Ort|TfLite|la_)' || fail "a stand-in exports its insides"
need_python
expect 'runs on kern' "$prefix/bin/kern" exec --verbose --no-fallback sh -c '"$@" 2>&1' - "$venv/bin/python" -B \
  "$source_folder/tests/python/switched_program.py"

heading "A plugin, dropped in"
cc -O2 -shared -fPIC -Wall -Wextra -Werror "-I$prefix/include" examples/plugin.c -o libkern_example.so
expect '1 of 1 kernels are right' "$prefix/bin/kern" check libkern_example.so
! examples/build/window | grep example || fail "the plugin was used before it was installed"
mv libkern_example.so "$libdir/kern/"
expect 'example\.window_q15' examples/build/window
expect '^0 500 2000 1500 / 0 1500 5000 3000$' examples/build/window
expect 'example\.window_q15' "$prefix/bin/kern" bench window --min-time 0
expect '1 of 1 kernels are right' "$prefix/bin/kern" check examples/build/libkern_wide.so
expect 'wide\.product' "$prefix/bin/kern" bench model "$source_folder/tests/core/model/fixtures/onnx-attention/model.onnx" --layers \
  --min-time 0 --plugin-path examples/build/libkern_wide.so
c++ -std=c++11 -shared -fPIC -Wall -Werror "-I$prefix/include" -x c++ - -o libkern_cxx.so <<END
#include <kern/plugin.h>
static float first(size_t, const float *x) { return *x; }
static const kern_kernel kernel = {sizeof kernel, "first", KERN_OPERATOR_RMAX, 0, -1, 0, 0, 0, 0, first};
KERN_DECLARE_PLUGIN("cxx", 1, 0, &kernel);
END
expect 'cxx +loaded' "$prefix/bin/kern" info --plugin-path .

heading "Packages"
cpack --config "$build_folder/CPackConfig.cmake" -B packages >/dev/null
for dependency in libc6 libcpuinfo0 libpthreadpool0 libcjson1; do expect "$dependency" dpkg-deb -f packages/kern_*.deb Depends; done
dpkg-deb -x packages/kern_*.deb from-deb
expect Redistribution cat from-deb/usr/share/doc/kern/copyright
! find from-deb -name 'libcpuinfo*' | grep . || fail "the .deb carries a library that Debian packages"
expect "vector +loaded +$work/from-deb/" from-deb/usr/bin/kern info
mkdir from-tar
tar -xf packages/kern-*.tar.gz -C from-tar --strip-components=1
expect "vector +loaded +$work/from-tar/" from-tar/bin/kern info
for dependency in libcpuinfo libpthreadpool libcjson libpng libjpeg libexif libzip libsndfile libFLAC; do
  expect "$dependency.* => $work/from-tar/" ldd from-tar/bin/kern "$work"/from-tar/lib*/kern/media/*.so
  expect '[Cc]opyright' cat from-tar/share/doc/kern/licenses/"${dependency,,}"*
done

heading "FetchContent from a git URL, built as for an unknown architecture"
mkdir repository consumer
(cd "$source_folder" && tar -c --exclude=./.git --exclude='./build*' .) | tar -x -C repository
git -C repository init -q -b main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm snapshot
cat >consumer/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.21)
project(consumer C)
include(FetchContent)
FetchContent_Declare(kern GIT_REPOSITORY file://$work/repository GIT_TAG main)
FetchContent_MakeAvailable(kern)
add_executable(window $work/examples/window.c)
target_link_libraries(window PRIVATE kern::kern)
END
cmake -S consumer -B consumer/build -G Ninja -DKERN_PORTABLE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-ffast-math >/dev/null
ninja -C consumer/build --quiet
expect 'vector\.window' consumer/build/window
! ninja -C consumer/build -t targets all | grep -E 'kern_command|test_|kern_sse2' || fail "FetchContent builds more than the library"
cmake --install consumer/build --prefix consumer/installed >/dev/null
[[ -e $(find consumer/installed -name libkern.so.1) && ! -e consumer/installed/share ]] || fail "a parent must install the library, and no docs"
! nm consumer/build/_deps/kern-build/lib/{libkern.so,kern/*.so} | grep set_fast_math || fail "the parent's -ffast-math reached kern"
! cmake -S "$source_folder" -B elsewhere -DCMAKE_SYSTEM_NAME=FreeBSD >elsewhere.log 2>&1 || fail "an unsupported system was accepted"
expect 'only on Linux and Android' cat elsewhere.log
! nm -D "$library" | grep secure_getenv || fail "Android has no secure_getenv"
