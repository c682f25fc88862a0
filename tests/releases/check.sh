#!/usr/bin/env bash
# Programs, plugins and tuning files of a release, against the library in build/release. Needs the git history.
#   tests/releases/check.sh COMMIT
# shellcheck source=tools/scripts/common.sh
source "$(dirname "$0")/../../tools/scripts/common.sh"

if ! git cat-file -e "$1^{commit}" 2>/dev/null; then
  echo "SKIPPED: release $1 is not in this checkout's history. Run: git fetch --unshallow"
  exit
fi
old=$PWD/build/released-$1 new=$PWD/build/release
# The portable plugin uses all of the plugin ABI, and the others would take minutes to build.
build_commit "$1" "$old" -DKERN_PORTABLE=ON
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# A program's own search path comes before LD_LIBRARY_PATH.
on_new_library() { LD_PRELOAD=$new/lib/libkern.so.1 "$@"; }

heading "Programs of $1"
expect "vector +loaded +$new/" on_new_library "$old/build/bin/kern" info
# The release's cases include clamps from 0 to 0, which docs/CHANGELOG.md says are now refused.
on_new_library "$old/build/bin/kern" check --cases 10 --seed 1 >"$work/check" 2>&1 || true
grep -q 'kernels are right' "$work/check" || fail "the release's check did not finish: $(tail "$work/check")"
# The release has no cases for these.
later_operators='unary|binary|reduce|arg_reduce|running_sum|winograd|matmul|transpose|dynamic|fft|integer_lstm|standardize|lstm_gates|gru_gates|product|attention|rms_norm|rotary|weighted_gather'
! grep -vE "^(ok|skipped| +in) |kernels are right|are both 0|\.($later_operators).* accepted none" "$work/check" ||
  fail "those kernels fail the release's check"
gcc -O1 -I "$old/include" tests/releases/layers.c -L "$old/build/lib" -lkern -o "$work/layers"
LD_LIBRARY_PATH=$old/build/lib "$work/layers" >"$work/then"
KERN_ISA=vector on_new_library "$work/layers" >"$work/now"
(($(wc -l <"$work/then") > 300)) || fail "the release ran too few layers to compare"
diff "$work/then" "$work/now" || fail "those layers give other outputs now"
echo "ok: $(wc -l <"$work/then") layers give the same bits"

if [[ -e $old/docs/python.md ]]; then
  heading "Python examples of $1"
  (cd tests/core/model/fixtures/every-block-f32 && PYTHONPATH=$new/python "$venv/bin/python" -B \
    "$OLDPWD/tests/releases/run_examples.py" "$old"/{README.md,docs/python.md,docs/streaming.md})
fi

heading "Plugins of $1"
gcc -O2 -shared -fPIC -I "$old/include" "$(find "$old" -path '*/examples/plugin.c')" -o "$work/libkern_example.so"
expect '1 of 1 kernels are right' "$new/bin/kern" check "$work/libkern_example.so"
expect "vector +loaded +$old/" "$new/bin/kern" info --plugin-path "$old/build/lib/kern"
# Some of these cases end in an activation, which the release's kernels may know nothing of.
for pattern in 'vector.dwconv*' vector.pointwise 'vector.window*'; do
  expect 'kernels are right' "$new/bin/kern" check --plugin-path "$old/build/lib/kern" --kernel "$pattern" --cases 30 --seed 1
done
# On extreme values the first release's kernels for these raise an exception, which `kern check` rightly fails.
for operator in rmax requantize; do
  expect 'was verified' "$new/bin/kern" bench "$operator" --plugin-path "$old/build/lib/kern" --size 999 --min-time 0
done
# Whatever a model needs and the release's plugin lacks, the scalar kernels do.
model=tests/core/model/fixtures/onnx-s8
"$new/bin/kern" run "$model"/{model.onnx,input.npy} --output "$work/own" >/dev/null
"$new/bin/kern" run "$model"/{model.onnx,input.npy} --output "$work/released" --plugin-path "$old/build/lib/kern" --isa vector >/dev/null
cmp "$work"/{own,released}/output0.npy || fail "a quantized model gives other bits with the release's plugin"

if grep -q KERN_OPERATOR_MATMUL "$old/include/kern/kern.h"; then
  for model in every-block-f32 every-block-s8 every-layer-f32; do
    plan=(info --model "tests/core/model/fixtures/$model/model.tflite" --plugin-path "$old/build/lib/kern" --isa vector)
    diff <("$old/build/bin/kern" "${plan[@]}" | grep -oE 'vector\.(conv|matmul)\w*' | sort -u) \
      <("$new/bin/kern" "${plan[@]}" | grep -oE '\w+\.(conv|matmul|product)\w*' | sort -u) ||
      fail "the release's plugin has lost layers of $model"
  done
fi

heading "Tuning files of $1"
for type in f32 s8; do
  "$old/build/bin/kern" tune --type "$type" --min-time 0 --output "$work/tuning" >/dev/null
  expect "tuning +$(($(wc -l <"$work/tuning") - 3)) entries in use" "$new/bin/kern" info --tuning "$work/tuning"
done
kernel=$(awk '$2 == "s8" && $3 == 32 { print $NF; exit }' "$work/tuning")
expect "kernel +$kernel" "$new/bin/kern" info --tuning "$work/tuning" --shape 112x112x32 --type s8
