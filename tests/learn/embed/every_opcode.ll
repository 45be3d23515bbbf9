; Each of LLVM's instructions at least once, and every type that a result can have.
declare i32 @personality(...)
declare void @may_throw()

define void @arithmetic(i32 %i, float %f, ptr %p, <2 x i32> %v, { i32, [2 x i8] } %s) {
  %add = add i32 %i, 1
  %sub = sub i32 %i, 1
  %mul = mul i32 %i, 2
  %udiv = udiv i32 %i, 2
  %sdiv = sdiv i32 %i, 2
  %urem = urem i32 %i, 2
  %srem = srem i32 %i, 2
  %shl = shl i32 %i, 1
  %lshr = lshr i32 %i, 1
  %ashr = ashr i32 %i, 1
  %and = and i32 %i, 1
  %or = or i32 %i, 1
  %xor = xor i32 %i, 1
  %fneg = fneg float %f
  %fadd = fadd float %f, 1.0
  %fsub = fsub float %f, 1.0
  %fmul = fmul float %f, 2.0
  %fdiv = fdiv float %f, 2.0
  %frem = frem float %f, 2.0
  %trunc = trunc i32 %i to i8
  %zext = zext i32 %i to i64
  %sext = sext i32 %i to i64
  %fptoui = fptoui float %f to i32
  %fptosi = fptosi float %f to i32
  %uitofp = uitofp i32 %i to float
  %sitofp = sitofp i32 %i to bfloat
  %fptrunc = fptrunc float %f to half
  %fpext = fpext float %f to fp128
  %ptrtoint = ptrtoint ptr %p to i64
  %ptrtoaddr = ptrtoaddr ptr %p to i64
  %inttoptr = inttoptr i32 %i to ptr
  %bitcast = bitcast i32 %i to float
  %addrspacecast = addrspacecast ptr %p to ptr addrspace(1)
  %icmp = icmp eq i32 %i, 0
  %fcmp = fcmp olt float %f, 0.0
  %select = select i1 %icmp, i32 %i, i32 0
  %freeze = freeze i32 %i
  %extractelement = extractelement <2 x i32> %v, i32 0
  %insertelement = insertelement <2 x i32> %v, i32 %i, i32 0
  %shufflevector = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> zeroinitializer
  %extractvalue = extractvalue { i32, [2 x i8] } %s, 1
  %insertvalue = insertvalue { i32, [2 x i8] } %s, i32 %i, 0
  %alloca = alloca i32
  %load = load target("spirv.Event"), ptr %p
  store i32 %i, ptr %p
  %getelementptr = getelementptr i32, ptr %p, i32 1
  fence acquire
  %cmpxchg = cmpxchg ptr %p, i32 0, i32 1 acq_rel monotonic
  %atomicrmw = atomicrmw add ptr %p, i32 1 monotonic
  %va_arg = va_arg ptr %p, i32
  ret void
}

define void @control(i32 %i, ptr %p) personality ptr @personality {
entry:
  switch i32 %i, label %jump [ i32 0, label %assembly ]
jump:
  indirectbr ptr %p, [ label %join ]
assembly:
  callbr void asm "", "!i"() to label %join [ label %jump ]
join:
  %phi = phi i32 [ 0, %jump ], [ 1, %assembly ]
  call void @may_throw()
  invoke void @may_throw() to label %last unwind label %landing
landing:
  %landingpad = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %landingpad
last:
  br label %never
never:
  unreachable
}

define void @funclets() personality ptr @personality {
entry:
  invoke void @may_throw() to label %done unwind label %dispatch
dispatch:
  %catchswitch = catchswitch within none [ label %handler ] unwind label %cleanup
handler:
  %catchpad = catchpad within %catchswitch []
  catchret from %catchpad to label %done
cleanup:
  %cleanuppad = cleanuppad within none []
  cleanupret from %cleanuppad unwind to caller
done:
  ret void
}
