<mujoco>
  <compiler angle="radian" />
  <option timestep="0.005" tolerance="1e-06">
    <flag actuation="disable" equality="disable" eulerdamp="disable" frictionloss="disable" island="disable" midphase="disable" autoreset="disable" />
  </option>
  <default>
    <joint armature="0.01" damping="0.1" />
    <geom contype="0" conaffinity="0" />
    <pair solref="0.05 0.9" solimp="0.5 0.98 0.006" />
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
            <inertial pos="0.0328965 -0.00679129 -0.0305463" mass="1.16121" fullinertia="0.000995778 0.00299928 0.0031396 -0.000144574 0.000216324 8.09478e-06" />
            <joint name="ankle_angle_r" axis="-0.104096 -0.97921 -0.174105" range="-0.698132 0.523599" />
            <body name="toes_r" pos="0.130072 -0.00889645 -0.0438464">
              <inertial pos="0.0190728 -0.0096247 -0.00140011" mass="0.0422843" fullinertia="2.18371e-05 2.47545e-05 4.60172e-05 -1.52126e-05 1.36069e-06 2.47199e-07" />
              <joint name="mtp_angle_r" axis="0 -1 0" range="-0.523599 1.22173" damping="1" />
              <geom name="sole3_r" size="0.01788" pos="0.0446977 0.0128576 0.00384428" />
            </body>
            <geom name="sole0_r" size="0.0347667" pos="-0.0238969 -0.00795884 -0.0330488" />
            <geom name="sole1_r" size="0.0248333" pos="0.105236 -0.0427255 -0.0429822" />
            <geom name="sole2_r" size="0.0248333" pos="0.13007 0.0168745 -0.0429822" />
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
            <inertial pos="0.0328965 0.00679129 -0.0305463" mass="1.16121" fullinertia="0.000995778 0.00299928 0.0031396 0.000144574 0.000216324 -8.09478e-06" />
            <joint name="ankle_angle_l" axis="0.104096 -0.97921 0.174105" range="-0.698132 0.523599" />
            <body name="toes_l" pos="0.130072 0.00889645 -0.0438464">
              <inertial pos="0.0190728 0.0096247 -0.00140011" mass="0.0422843" fullinertia="2.18371e-05 2.47545e-05 4.60172e-05 1.52126e-05 1.36069e-06 -2.47199e-07" />
              <joint name="mtp_angle_l" axis="0 -1 0" range="-0.523599 1.22173" damping="1" />
              <geom name="sole3_l" size="0.01788" pos="0.0446977 -0.0128576 0.00384428" />
            </body>
            <geom name="sole0_l" size="0.0347667" pos="-0.0238969 0.00795884 -0.0330488" />
            <geom name="sole1_l" size="0.0248333" pos="0.105236 0.0427255 -0.0429822" />
            <geom name="sole2_l" size="0.0248333" pos="0.13007 -0.0168745 -0.0429822" />
            <geom name="shoe_l" type="capsule" size="0.035" fromto="-0.0287303 0.00795884 -0.0269888 0.13007 0.00795884 -0.0269888" />
          </body>
        </body>
      </body>
      <body name="torso" pos="-0.1007 0 0.0815">
        <inertial pos="0 -7.47072e-19 0.266639" mass="37.1525" fullinertia="2.45821 2.18429 1.06471 0 0 6.93889e-18" />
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
    <pair geom1="floor" geom2="sole3_r" />
    <pair geom1="floor" geom2="sole0_l" />
    <pair geom1="floor" geom2="sole1_l" />
    <pair geom1="floor" geom2="sole2_l" />
    <pair geom1="floor" geom2="sole3_l" />
    <pair geom1="shoe_r" geom2="shoe_l" condim="1" />
  </contact>
</mujoco>
