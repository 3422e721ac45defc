<mujoco>
  <compiler angle="radian" />
  <option timestep="0.005" tolerance="1e-06">
    <flag actuation="disable" equality="disable" eulerdamp="disable" frictionloss="disable" island="disable" midphase="disable" autoreset="disable" />
  </option>
  <default>
    <joint armature="0.01" damping="0.1" />
    <geom contype="0" conaffinity="0" />
    <pair solref="0.04 0.75" solimp="0.5 0.98 0.008" />
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" />
    <body name="pelvis" pos="0 0 0">
      <inertial pos="-0.0699761 -5.57429e-05 -0.0300557" mass="10.96" fullinertia="0.0622075 0.0299242 0.0532711 2.5708e-05 7.11628e-06 2.0472e-08" />
      <freejoint name="root" />
      <body name="thigh_r" pos="-0.0561519 -0.0773048 -0.0785347">
        <inertial pos="0.000309113 0.000496025 -0.195647" mass="8.42785" fullinertia="0.170471 0.170528 0.0245921 1.25327e-06 0.00036849 0.000364829" />
        <joint name="hip_flexion_r" axis="0.000796326 -1 6.34136e-07" range="-0.523599 2.0944" />
        <joint name="hip_adduction_r" axis="0.999999 0.000796327 0.000796326" range="-0.872665 0.523599" />
        <joint name="hip_rotation_r" axis="-0.000796327 -5.55112e-17 1" range="-0.698132 0.698132" />
        <body name="shank_r" pos="0.000320575 0.00126527 -0.404425">
          <inertial pos="-0.00485865 -0.00250398 -0.175004" mass="3.8" fullinertia="0.0771048 0.0771445 0.00697234 -2.78832e-05 -0.0019486 -0.00100433" />
          <joint name="knee_angle_r" axis="-0.000738023 0.997496 -0.0707137" range="-0.0872665 2.44346" />
          <body name="foot_r" pos="-0.00968146 -7.96975e-06 -0.400008">
            <inertial pos="0.0369809 -0.00720341 -0.0310628" mass="1.20349" fullinertia="0.00103205 0.00358419 0.00374257 -0.000104155 0.000287405 1.30699e-06" />
            <joint name="ankle_angle_r" axis="-0.104096 -0.97921 -0.174105" range="-0.698132 0.523599" />
            <geom name="sole0_r" size="0.0596" pos="-0.0288636 -0.00795884 -0.00821549" />
            <geom name="sole1_r" size="0.0596" pos="0.110203 -0.0427255 -0.00225549" />
            <geom name="sole2_r" size="0.0596" pos="0.135036 0.0168745 -0.00225549" />
            <geom name="shoe_r" type="capsule" size="0.035" fromto="-0.0287303 -0.00795884 -0.0269888 0.13007 -0.00795884 -0.0269888" />
          </body>
        </body>
      </body>
      <body name="thigh_l" pos="-0.0561519 0.0773048 -0.0785347">
        <inertial pos="0.000309113 -0.000496025 -0.195647" mass="8.42785" fullinertia="0.170471 0.170528 0.0245921 -1.25327e-06 0.00036849 -0.000364829" />
        <joint name="hip_flexion_l" axis="-0.000796326 -1 -6.34136e-07" range="-0.523599 2.0944" />
        <joint name="hip_adduction_l" axis="-0.999999 0.000796327 -0.000796326" range="-0.872665 0.523599" />
        <joint name="hip_rotation_l" axis="0.000796327 -5.55112e-17 -1" range="-0.698132 0.698132" />
        <body name="shank_l" pos="0.000320575 -0.00126527 -0.404425">
          <inertial pos="-0.00485865 0.00250398 -0.175004" mass="3.8" fullinertia="0.0771048 0.0771445 0.00697234 2.78832e-05 -0.0019486 0.00100433" />
          <joint name="knee_angle_l" axis="0.000738023 0.997496 0.0707137" range="-0.0872665 2.44346" />
          <body name="foot_l" pos="-0.00968146 7.96975e-06 -0.400008">
            <inertial pos="0.0369809 0.00720341 -0.0310628" mass="1.20349" fullinertia="0.00103205 0.00358419 0.00374257 0.000104155 0.000287405 -1.30699e-06" />
            <joint name="ankle_angle_l" axis="0.104096 -0.97921 0.174105" range="-0.698132 0.523599" />
            <geom name="sole0_l" size="0.0596" pos="-0.0288636 0.00795884 -0.00821549" />
            <geom name="sole1_l" size="0.0596" pos="0.110203 0.0427255 -0.00225549" />
            <geom name="sole2_l" size="0.0596" pos="0.135036 -0.0168745 -0.00225549" />
            <geom name="shoe_l" type="capsule" size="0.035" fromto="-0.0287303 0.00795884 -0.0269888 0.13007 0.00795884 -0.0269888" />
          </body>
        </body>
      </body>
      <body name="torso" pos="-0.1007 0 0.0815">
        <inertial pos="0.0289007 -1.76949e-06 0.175397" mass="37.1525" fullinertia="1.48209 1.42754 0.377756 -3.48057e-07 0.229665 1.99235e-05" />
        <joint name="lumbar_extension" axis="0 -1 0" range="-0.523599 0.523599" />
        <joint name="lumbar_bending" axis="1 0 0" range="-0.523599 0.523599" />
        <joint name="lumbar_rotation" axis="0 0 1" range="-0.523599 0.523599" />
      </body>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="sole0_r" />
    <pair geom1="floor" geom2="sole1_r" />
    <pair geom1="floor" geom2="sole2_r" />
    <pair geom1="floor" geom2="sole0_l" />
    <pair geom1="floor" geom2="sole1_l" />
    <pair geom1="floor" geom2="sole2_l" />
    <pair geom1="shoe_r" geom2="shoe_l" condim="1" />
  </contact>
</mujoco>
